package notebook

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
)

// The frontmatter keys that order the work on proposals.
const (
	KeyTags      = "tags"
	KeyPriority  = "priority"
	KeyDependsOn = "depends_on"
)

// SettledStatuses are those of a proposal that no longer holds back the ones that depend on it.
var SettledStatuses = []string{"validated", "rejected", "applied", "superseded"}

// priorityWords are the priorities that can be given as a word. A word's index is its number.
var priorityWords = []string{"critical", "high", "medium", "low"}

// A Plan is a proposal's tags, priority and dependencies. Older notebooks may use these keys for other purposes,
// so no value in them makes a proposal invalid.
type Plan struct {
	Tags      []string `json:"tags,omitempty"`
	Priority  *float64 `json:"priority,omitempty"` // lower comes first
	DependsOn []string `json:"depends_on,omitempty"`
}

// Plan reads the proposal's tags, priority and dependencies.
func (d Document) Plan() Plan {
	return Plan{names(d.Value(KeyTags)), priority(d.Value(KeyPriority)), names(d.Value(KeyDependsOn))}
}

// priority reads 2, "2", "P2" and "medium" alike. It is nil for anything else.
func priority(value any) *float64 {
	text := strings.ToLower(strings.TrimSpace(Display(value)))
	if i := slices.Index(priorityWords, text); i >= 0 {
		return new(float64(i))
	}
	if n, err := strconv.ParseFloat(strings.TrimPrefix(text, "p"), 64); err == nil && math.Abs(n) <= math.MaxFloat64 {
		return &n
	}
	return nil
}

// Names are given as a list, or as one text with commas between them.
type Names []string

// UnmarshalJSON takes either form.
func (n *Names) UnmarshalJSON(data []byte) error {
	var value any
	err := json.Unmarshal(data, &value)
	*n = names(value)
	return err
}

// SplitNames reads the form with commas.
func SplitNames(text string) Names { return names(text) }

func names(value any) (list []string) {
	items, isList := value.([]any)
	if !isList {
		for item := range strings.SplitSeq(Display(value), ",") {
			items = append(items, item)
		}
	}
	for _, item := range items {
		if name := strings.TrimSpace(Display(item)); name != "" {
			list = append(list, name)
		}
	}
	return list
}
