package notebook

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// Label returns a parameter's value as the text by which runs are grouped and filtered. 1, 1.0 and "1" share one.
func Label(value any) string {
	if n, ok := value.(json.Number); ok && strings.ContainsAny(string(n), ".eE") {
		return jsjson.FormatNumber(jsjson.Float(n))
	}
	return Display(value)
}

// Figure writes a number for people, in about four digits. It uses more digits to keep the whole part, and to keep
// 0.99996 from looking like exactly 1. apart is the distance to another number that must look different, or 0 for none.
func Figure(f, apart float64) string {
	const usual, roundest, most = 4, 10, 15
	digits := usual
	if size := math.Floor(math.Log10(math.Abs(f))); size > 0 && size < roundest {
		digits = max(digits, int(size)+1)
	}
	if needed := math.Ceil(math.Log10(math.Abs(f/apart))) + 1; apart != 0 && needed > float64(digits) {
		digits = int(min(needed, most))
	}
	for digits < roundest && rounded(f, digits) == rounded(f, 1) {
		digits++
	}
	return jsjson.FormatNumber(rounded(f, digits))
}

func rounded(f float64, digits int) float64 {
	if r, err := strconv.ParseFloat(strconv.FormatFloat(f, 'g', digits, 64), 64); err == nil {
		return r
	}
	return f // the largest numbers would round up to infinity
}

// Signed is [Figure] for a difference, with its sign.
func Signed(f float64) string {
	if f > 0 {
		return "+" + Figure(f, 0)
	}
	return Figure(f, 0)
}

// Estimate writes a mean and its interval, which may be nil, in enough digits to tell the bounds apart.
func Estimate(mean float64, interval *[2]float64) (figure, bounds string) {
	switch {
	case interval == nil:
		return Figure(mean, 0), ""
	case interval[0] == interval[1]:
		return Figure(mean, 0), "all equal"
	}
	apart := (interval[1] - interval[0]) / 2
	return Figure(mean, apart), Figure(interval[0], apart) + " to " + Figure(interval[1], apart)
}
