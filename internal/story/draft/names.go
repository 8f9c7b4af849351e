package draft

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/story"
)

// A trace does not say what a tool does or what an argument means, so this file guesses from names. A wrong guess
// changes which rules are offered, and their order. It never changes the counts of runs that support them.

// A role is what a tool does. Rules about the earlier roles come first.
type role int

const (
	writes  role = iota
	unknown      // such as a shell
	permits      // asks for approval, or checks the user's identity
	ends         // finishes the agent's part
	reads
)

var verbs = func() map[string]role {
	all := map[string]role{}
	for r, list := range map[role]string{
		writes: `add append apply archive assign ban block book buy cancel change charge commit copy create credit debit delete deploy disable
			drop edit enable exchange forward freeze grant import insert install invite issue kill lock mark merge modify move notify overwrite
			patch pay place post provision publish purchase purge push put rebook refund release remove rename renew replace reply reschedule
			reserve reset restart restore return revert revoke rollback rotate save scale schedule sell send set ship store subscribe suspend
			transfer uninstall unlock unsubscribe update upgrade upload upsert void wipe wire withdraw write`,
		permits: `approval approve ask auth authenticate authorize confirm consent login permission validate verify`,
		ends:    `done escalate exit final finish goodbye handoff handover hangup human`,
		reads: `browse calc calculate cat check compute count describe diff estimate fetch find get glob grep inspect list load locate look
			lookup ls peek preview query read retrieve scan search show think todo view`,
	} {
		for verb := range strings.FieldsSeq(list) {
			all[verb] = r
		}
	}
	return all
}()

// roleOf guesses a tool's role from the first known verb in its name. A later word for an ending overrides a verb
// that writes, as in transfer_to_human.
func (r Request) roleOf(tool string) role {
	bare := bareName(tool)
	switch {
	case slices.Contains(r.Writes, tool) || slices.Contains(r.Writes, bare):
		return writes
	case slices.Contains(r.Reads, tool) || slices.Contains(r.Reads, bare):
		return reads
	}
	found := unknown
	for _, word := range words(bare) {
		if role, ok := verbs[word]; ok && (found == unknown || found == writes && role == ends) {
			found = role
		}
	}
	return found
}

func bareName(tool string) string { return (&story.Call{Name: tool}).BareName() }

// words splits order_id, order-id and orderId alike.
func words(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// slug returns as many of a text's words as make a short id.
func slug(text string) string {
	const most = 100
	id := ""
	for _, word := range words(text) {
		if len(id)+len(word) >= most {
			break
		}
		id += "-" + word
	}
	return strings.TrimPrefix(id, "-")
}

// An argument holds an id if its name ends in one of idWords, or is one of idNames.
var (
	idWords = strings.Fields(`id ids uuid guid sku skus email emails url urls uri arn iban path paths file filename slug sha number ref
		reference token recipient recipients username`)
	idNames = strings.Fields("to cc bcc name key account order ticket customer user repo branch table")
)

func namesAnID(key string) bool {
	parts := words(key)
	return len(parts) > 0 && slices.Contains(idWords, parts[len(parts)-1]) || len(parts) == 1 && slices.Contains(idNames, parts[0])
}

// maxID is the length, in bytes, of the longest value that is taken for an id.
const maxID = 300

var (
	oneToken = lazy.Regexp(`^[\w@./:+#=-]{4,}$`)
	// amount matches values that have letters and digits but are not ids: times, and quantities with a unit.
	amount = lazy.Regexp(`(?i)^(\d{4}-\d\d-\d\dT.*|[\d.:]+[a-z]{1,3})$`)
)

// looksLikeID reports whether a text mixes letters with digits, or is an address.
func looksLikeID(text string) bool {
	return strings.ContainsAny(text, "0123456789@") && strings.ContainsFunc(text, unicode.IsLetter) &&
		oneToken().MatchString(text) && !amount().MatchString(text)
}

// isID reports whether the value of an argument picks out one thing, which an agent should not make up.
func isID(key string, value any) bool {
	switch value := value.(type) {
	case json.Number:
		return namesAnID(key)
	case string:
		return strings.TrimSpace(value) != "" && len(value) <= maxID && !isProse("", value) && (namesAnID(key) || looksLikeID(value))
	}
	return false
}

var proseWords = strings.Fields(`body comment content description explanation message note notes prompt query question reason
	reasoning subject summary text thought title`)

// isProse reports whether a value is free text, which a model words differently in each run.
func isProse(key string, value any) bool {
	const fewestSpaces = 4
	text, isText := value.(string)
	if !isText {
		return false
	}
	parts := words(key)
	return strings.Count(text, " ") >= fewestSpaces || strings.Contains(text, "\n") ||
		len(parts) > 0 && slices.Contains(proseWords, parts[len(parts)-1])
}

// outcomeKeys are the fields of a result whose text says how a request turned out.
var outcomeKeys = strings.Fields("status state decision verdict outcome result")

// isOutcome reports whether a field of a result could be a condition for going on, as in {approved: true}.
func isOutcome(key string, value any) bool {
	const longest = 20
	text, isText := value.(string)
	_, isBool := value.(bool)
	return isBool || isText && len(text) <= longest && slices.Contains(outcomeKeys, key) && !strings.ContainsAny(text, "0123456789")
}
