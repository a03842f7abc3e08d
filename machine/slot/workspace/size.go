package workspace

import (
	"fmt"
	"math/big"
	"regexp"

	"jr2.local/machine/def"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

var (
	quantityForm = regexp.MustCompile(`^(\d{1,18}(?:\.\d{1,9})?)([a-zA-Z]{0,2})$`)
	byteUnits    = map[string]int64{"": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40}
	cpuUnits     = map[string]int64{"": 1000, "m": 1}
)

// limit is one key of a Size.
type limit struct {
	key         string
	units       map[string]int64
	least, most string
	sample      string
	in          func(*def.Size) *int64
}

var limits = []limit{
	{"memory", byteUnits, "16Mi", "4Ti", "512Mi or 2Gi", func(s *def.Size) *int64 { return &s.Memory }},
	{"cpu", cpuUnits, "10m", "1024", "500m or 2", func(s *def.Size) *int64 { return &s.MilliCPU }},
	{"disk", byteUnits, "1Mi", "64Ti", "10Gi", func(s *def.Size) *int64 { return &s.Disk }},
}

// ReadSize reads {limits: {memory, cpu, disk}}, and sets in size the limits that it states.
func ReadSize(n *source.Node, size *def.Size, problems *source.Problems) {
	f := problems.Fields(problems.Fields(n, "limits")["limits"], "memory", "cpu", "disk")
	for _, l := range limits {
		if f[l.key] == nil {
			continue
		}
		text := value.Text(f[l.key].Value())
		amount, ok := quantity(text, l.units)
		least, _ := quantity(l.least, l.units)
		most, _ := quantity(l.most, l.units)
		if !ok || amount < least || amount > most {
			problems.Add(f[l.key].Pos, fmt.Sprintf("%s must be from %s to %s, not %.40s", l.key, l.least, l.most, text), "write it like "+l.sample)
			continue
		}
		*l.in(size) = amount
	}
}

// quantity reads an amount as Kubernetes writes it, and drops what is less than one of the smallest unit.
func quantity(text string, units map[string]int64) (int64, bool) {
	parts := quantityForm.FindStringSubmatch(text)
	if parts == nil || units[parts[2]] == 0 {
		return 0, false
	}
	amount, ok := new(big.Rat).SetString(parts[1])
	if !ok {
		return 0, false
	}
	amount.Mul(amount, big.NewRat(units[parts[2]], 1))
	whole := new(big.Int).Quo(amount.Num(), amount.Denom())
	return whole.Int64(), whole.IsInt64()
}
