package oauth

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"jr2.local/kit/config"
	"jr2.local/kit/secret"
)

const (
	fetchTimeout = 30 * time.Second
	// assumedLife is for a token that comes with no expires_in.
	assumedLife = 10 * time.Minute
	maxToken    = 16 << 10
	// maxSaid is how much of a provider's words an Error keeps.
	maxSaid = 512
)

var (
	tracer = otel.Tracer("jr2.local/kit/oauth")

	fetchSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "jr2_oauth2_fetch_duration_seconds",
		Help:    "Time that a fetch of an OAuth2 token took, by client id and outcome.",
		Buckets: prometheus.ExponentialBuckets(0.005, 3, 9),
	}, []string{"client", "outcome"})

	tokenForm = regexp.MustCompile(`^[!-~]+$`)
	// clientUnknown lists the codes with which providers answer a secret in the wrong place.
	clientUnknown = []string{"", "invalid_client", "invalid_request", "unauthorized_client", "access_denied"}
)

// fetch asks for a token, and says whether the secret went in the body.
func (s *Source) fetch(ctx context.Context, inBody bool) (*token, bool, *Error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	ctx, span := tracer.Start(ctx, "oauth2 token", trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		attribute.String("url.full", s.client.TokenURL), attribute.String("jr2.oauth2.client", s.client.ClientID),
	))
	defer span.End()

	began := time.Now()
	inBody = inBody || s.client.ClientAuth == config.ClientAuthBody
	issued, err := s.ask(ctx, inBody)
	// The library can try both places too, but does so after any error and reports only the second.
	// An outage or a wrong scope would then read as a wrong secret.
	if s.client.ClientAuth == "" && misplaced(err) {
		if other, otherErr := s.ask(ctx, !inBody); !misplaced(otherErr) {
			issued, err, inBody = other, otherErr, !inBody
		}
	}
	outcome, failure := "issued", s.judge(ctx, issued, err)
	defer func() { fetchSeconds.WithLabelValues(s.client.ClientID, outcome).Observe(time.Since(began).Seconds()) }()
	if failure != nil {
		outcome = map[bool]string{true: "refused", false: "unreachable"}[failure.Refused]
		span.SetStatus(codes.Error, failure.Cause)
		slog.WarnContext(ctx, "an OAuth2 client got no token", "client", s.client.ClientID, "outcome", outcome, "reason", failure.Error())
		return nil, false, failure
	}
	life := assumedLife
	if !issued.Expiry.IsZero() {
		life = time.Until(issued.Expiry)
	}
	return newToken(issued.AccessToken, began, life), inBody, nil
}

// newToken leaves a margin, since a token must still be good when its call arrives.
func newToken(value string, began time.Time, life time.Duration) *token {
	return &token{
		value: secret.New(value), released: time.Now(),
		renewAt: began.Add(life - min(life/4, 5*time.Minute)), staleAt: began.Add(life - min(life/10, 30*time.Second)),
	}
}

func (s *Source) ask(ctx context.Context, inBody bool) (*oauth2.Token, error) {
	more := url.Values{"scope": {s.client.Scope}, "audience": {s.client.Audience}, "resource": {s.client.Resource}}
	maps.DeleteFunc(more, func(_ string, values []string) bool { return values[0] == "" })
	grant := clientcredentials.Config{
		TokenURL: s.client.TokenURL, ClientID: s.client.ClientID, ClientSecret: s.secret.Reveal(),
		EndpointParams: more, AuthStyle: oauth2.AuthStyleInHeader,
	}
	if inBody {
		grant.AuthStyle = oauth2.AuthStyleInParams
	}
	// The secret goes to this URL alone: through no proxy, and after no redirect.
	return grant.Token(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{
		Transport:     &http.Transport{TLSClientConfig: s.trust, DisableKeepAlives: true, MaxResponseHeaderBytes: 256 << 10},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}))
}

func misplaced(err error) bool {
	answer, ok := errors.AsType[*oauth2.RetrieveError](err)
	return ok && slices.Contains(clientUnknown, answer.ErrorCode) &&
		slices.Contains([]int{http.StatusOK, http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden}, answer.Response.StatusCode)
}

// judge does not repeat the library's words or net/http's. They quote the answer, which may hold a
// token that no Scrubber knows.
func (s *Source) judge(ctx context.Context, issued *oauth2.Token, err error) *Error {
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return s.refusal(answer)
	}
	if broken, ok := errors.AsType[*net.OpError](err); ok && ctx.Err() == nil {
		return s.failure(false, broken.Error())
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return s.failure(false, untrusted.Error())
	}
	_, unanswered := errors.AsType[*url.Error](err)
	switch {
	case err != nil && ctx.Err() != nil:
		return s.failure(false, "no answer came before the timeout")
	case unanswered:
		return s.failure(false, "no HTTP answer came")
	case err != nil:
		// This may be a proxy's page, or an answer that broke off.
		return s.failure(false, "the answer is not an OAuth2 token response")
	case len(issued.AccessToken) > maxToken || !tokenForm.MatchString(issued.AccessToken):
		return s.failure(true, fmt.Sprintf("the token is over %d KiB, or holds a character that a header cannot", maxToken>>10))
	}
	return nil
}

func (s *Source) refusal(answer *oauth2.RetrieveError) *Error {
	status := answer.Response.StatusCode
	said, _ := s.scrubber.Bound(strings.TrimSuffix(answer.ErrorCode+": "+answer.ErrorDescription, ": "), maxSaid)
	busy := status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout ||
		answer.ErrorCode == "temporarily_unavailable"
	return s.failure(!busy, strings.TrimSpace(fmt.Sprintf("the provider answered %d %s", status, said)))
}
