package workspace

import (
	"strconv"
	"testing"
)

func TestQuantities(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]int64{"2Gi": 2 << 30, "1.5Mi": 3 << 19, "1G": 1e9, "010": 10, "2GB": -1, "-1": -1, "1e3": -1, "": -1, "99999999Ti": -1} {
		if got, ok := quantity(text, byteUnits); ok != (want >= 0) || ok && got != want {
			t.Errorf("quantity(%q) = %d, %t; want %d", text, got, ok, want)
		}
	}
}

func FuzzQuantity(f *testing.F) {
	for _, seed := range []string{"2Gi", "0.5", "500m", "999999999999999999Ti"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		amount, ok := quantity(text, byteUnits)
		if !ok || amount >= 1e18 {
			return
		}
		if again, _ := quantity(strconv.FormatInt(amount, 10), byteUnits); amount < 0 || again != amount {
			t.Errorf("quantity(%q) = %d, which reads back as %d", text, amount, again)
		}
	})
}
