package story

// A truth is a value of three-valued logic. The order makes min "and" and max "or".
type truth int8

const (
	no    truth = iota
	maybe       // the evidence does not say
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

func (t truth) not() truth { return yes - t }

// An answer is a truth and, unless it is yes, the reason.
type answer struct {
	truth truth
	why   string
}

var certain = answer{truth: yes}

// and keeps the weaker answer, and the first of two equally weak ones.
func (a answer) and(b answer) answer {
	if b.truth < a.truth {
		return b
	}
	return a
}

// or keeps the stronger answer, and the first of two equally strong ones.
func (a answer) or(b answer) answer {
	if b.truth > a.truth {
		return b
	}
	return a
}
