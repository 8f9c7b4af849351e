package browser

import (
	"embed"
	"encoding/base64"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/lazy"
)

const (
	samplePrefix = "sample:"
	// addressPrefix starts a sample's address. The sample's own name follows, as a parameter of the media type.
	addressPrefix = "data:text/html;charset=utf-8;name="
)

//go:embed samples
var sampleFiles embed.FS

var sampleLink = lazy.Regexp(`^sample:([a-z]+)(?:\?seed=(\d{1,9}))?$`)

// A SampleSpec is an embedded page with all that it takes to play it.
type SampleSpec struct {
	URL      string
	Tree     []byte
	Sensors  map[string]string
	Triggers []SampleTrigger
}

// A SampleTrigger is a trigger of a sample, with the tree that it runs.
type SampleTrigger struct {
	Name            string
	Behavior        string
	Tree            []byte
	ConditionType   string
	ConditionParams []byte
	Priority        float64
	CooldownMS      int
}

func samples() map[string]SampleSpec {
	return map[string]SampleSpec{
		"game": {
			URL:  samplePrefix + "game",
			Tree: embedded(sampleFiles, "samples/game.tree.json"),
			Sensors: map[string]string{
				"game":     "({state: game.state, caught: game.caught, missed: game.missed})",
				"basket_x": "game.basket.x",
				"star_x":   "(game.stars[0] ?? game.basket).x",
			},
			Triggers: []SampleTrigger{{
				Name: "low_health", Behavior: "recharge", Tree: embedded(sampleFiles, "samples/recharge.tree.json"),
				ConditionType: "hp_threshold", ConditionParams: []byte(`{"threshold": 35}`), Priority: 0.9, CooldownMS: 1000,
			}},
		},
		"form": {
			URL:     samplePrefix + "form",
			Tree:    embedded(sampleFiles, "samples/form.tree.json"),
			Sensors: map[string]string{"submissions": "sample.submissions", "banners_dismissed": "sample.bannersDismissed"},
		},
	}
}

// Sample returns the embedded sample of that name.
func Sample(name string) (SampleSpec, bool) {
	spec, ok := samples()[name]
	return spec, ok
}

// SampleNames lists the embedded samples.
func SampleNames() []string { return slices.Sorted(maps.Keys(samples())) }

// IsSample says whether an address has the form sample:NAME.
func IsSample(link string) bool { return strings.HasPrefix(link, samplePrefix) }

// sampleAddress returns a sample page as a data: address, so that showing it takes no server and no file.
func sampleAddress(link string) (string, error) {
	parts := sampleLink().FindStringSubmatch(link)
	if parts == nil || !slices.Contains(SampleNames(), parts[1]) {
		return "", fault.New(behavior.CodeValidation, "there is no sample page %q", link).
			WithRemedy("The samples are sample:%s. Add ?seed=N to make one repeat.", strings.Join(SampleNames(), " and sample:"))
	}
	return addressPrefix + url.QueryEscape(link) + ";base64," + base64.StdEncoding.EncodeToString(samplePage(parts[1], parts[2])), nil
}

// sampleAt returns the sample that an address shows, if it is exactly what sampleAddress makes.
func sampleAt(address string) (link string, ok bool) {
	name, _, _ := strings.Cut(strings.TrimPrefix(address, addressPrefix), ";")
	link, _ = url.QueryUnescape(name) // after an error, link is empty and names no sample
	genuine, err := sampleAddress(link)
	return link, err == nil && genuine == address
}

func samplePage(name, seed string) []byte {
	file := func(name string) []byte { return embedded(sampleFiles, "samples/"+name) }
	return fmt.Appendf(nil, `<!doctype html><html lang="en" data-seed="%s"><meta name="viewport" content="width=device-width">
<style>%s</style>%s<script>%s</script><script type="module">%s</script>`,
		seed, file("style.css"), file(name+".html"), file("shared.js"), file(name+".js"))
}
