package chaos

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"time"
)

// recovery is the time that the schedule leaves a victim between two faults.
const recovery = 500 * time.Millisecond

// schedule deals faults without end. It depends on nothing but its seed, gap and labels.
//
// It deals from shuffled decks, so every kind comes up in each stretch of some sixty faults.
type schedule struct {
	random *rand.Rand
	gap    time.Duration
	labels []string

	deck []faultKind
	at   time.Duration
	// free is when each victim's last fault is over.
	free map[string]time.Duration
}

func newSchedule(seed uint64, gap time.Duration, labels []string) *schedule {
	return &schedule{
		random: rand.New(rand.NewPCG(seed, 0)), gap: gap, labels: slices.Sorted(slices.Values(labels)), free: map[string]time.Duration{},
	}
}

func (s *schedule) next() (Fault, injection) {
	if len(s.deck) == 0 {
		for _, kind := range kindsFor(slices.Contains(s.labels, nameSandboxes)) {
			s.deck = append(s.deck, slices.Repeat([]faultKind{kind}, kind.share)...)
		}
		s.random.Shuffle(len(s.deck), func(i, j int) { s.deck[i], s.deck[j] = s.deck[j], s.deck[i] })
	}
	for {
		s.at += time.Duration(s.random.Int64N(int64(2 * s.gap)))
		// A kind whose victims are all busy stays in the deck.
		for i, kind := range s.deck {
			matches := regexp.MustCompile(kind.victims).MatchString
			victims := slices.DeleteFunc(slices.Clone(s.labels), func(label string) bool { return !matches(label) || s.free[label] > s.at })
			if len(victims) == 0 {
				continue
			}
			f := Fault{Kind: kind.name, Victim: pick(s.random, victims...), At: s.at}
			f.Length = kind.length + time.Duration(s.random.Float64()*float64(kind.length/2))
			s.free[f.Victim], s.deck = f.At+f.Length+recovery, slices.Delete(s.deck, i, i+1)
			return f, kind.inject
		}
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
