package intake

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"

	"jr2.local/kit/servicetest"
)

// Properties draw the same cases on every run, unless -rapid.seed says otherwise.
func init() { _ = flag.Set("rapid.seed", "1") }

var tiny = Limits{Small: 4, Medium: 16, MediumRoom: 16, LargeRoom: 64, Wait: time.Minute, Grace: time.Minute, Pace: 1 << 20}

func open(in *Intake, body io.Reader, length int) *Body {
	r := httptest.NewRequest(http.MethodPost, "/", body)
	r.ContentLength = int64(length)
	return in.Open(httptest.NewRecorder(), r)
}

func ofSize(in *Intake, size int) *Body { return open(in, bytes.NewReader(make([]byte, size)), size) }

func TestBodyIsWholeOrTooLarge(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := New(tiny)
		sent := rapid.SliceOfN(rapid.Byte(), 0, 80).Draw(t, "body")
		limit := rapid.IntRange(1, 64).Draw(t, "limit")
		length := rapid.SampledFrom([]int{len(sent), -1}).Draw(t, "Content-Length")
		wrap := rapid.SampledFrom([]func(io.Reader) io.Reader{iotest.OneByteReader, iotest.DataErrReader, iotest.HalfReader}).Draw(t, "reader")
		source := bytes.NewReader(sent)
		counted := &io.LimitedReader{R: wrap(source), N: 1000}

		body := open(in, counted, length)
		got, err := body.Read(int64(limit))
		body.Release()

		if len(sent) <= limit && (err != nil || !bytes.Equal(got, sent)) || len(sent) > limit && !errors.Is(err, ErrTooLarge) {
			t.Fatalf("Read() = %v, %v", got, err)
		}
		if read := 1000 - int(counted.N); read > limit+1 {
			t.Fatalf("read %d bytes", read)
		}
		if !in.medium.TryAcquire(tiny.MediumRoom) || !in.large.TryAcquire(tiny.LargeRoom) {
			t.Fatal("room was not given back")
		}
	})
}

func TestNoSizeWaitsForALargerOne(t *testing.T) {
	limits := tiny
	limits.Wait = 10 * time.Millisecond
	in := New(limits)
	// Nothing is released, so each lane fills in turn.
	for _, step := range []struct {
		size int
		want error
	}{{64, nil}, {17, ErrBusy}, {16, nil}, {5, ErrBusy}, {4, nil}, {4, nil}} {
		if _, err := ofSize(in, step.size).Read(64); !errors.Is(err, step.want) {
			t.Fatalf("a body of %d bytes: error = %v, want %v", step.size, err, step.want)
		}
	}
}

func TestStalledSenderLosesItsRoom(t *testing.T) {
	limits := tiny
	limits.Grace = 2 * time.Second
	in := New(limits)
	failure := make(chan error, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := in.Open(w, r)
		defer body.Release()
		_, err := body.Read(64)
		failure <- err
	}))
	defer server.Close()
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprint(conn, "POST / HTTP/1.1\r\nHost: door\r\nContent-Length: 64\r\n\r\n0123456789")
	servicetest.Eventually(t, "the sender holds the lane", func() bool {
		free := in.large.TryAcquire(1)
		if free {
			in.large.Release(1)
		}
		return !free || len(failure) > 0
	})

	if _, err := ofSize(in, 64).Read(64); err != nil {
		t.Errorf("the next in the queue: %v", err)
	}
	if err := <-failure; !errors.Is(err, ErrTooSlow) {
		t.Errorf("the stalled sender: error = %v, want %v", err, ErrTooSlow)
	}
}
