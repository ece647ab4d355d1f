package migrate

import (
	"fmt"
	"slices"
)

// Borrow adds functions of another release to this one, so that two schemas can have them from one file.
func (r *Release) Borrow(lender *Release, functions ...string) error {
	for _, name := range functions {
		i := slices.IndexFunc(lender.sources, func(s source) bool { return s.kind == routine && s.name == name })
		if i < 0 {
			return fmt.Errorf("there is no function %s to borrow", name)
		}
		r.sources = append(r.sources, lender.sources[i])
	}
	return nil
}
