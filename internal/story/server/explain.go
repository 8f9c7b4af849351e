package server

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/text/unicode/norm"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/lazy"
	"github.com/ethogram/ethogram/internal/registry"
	"github.com/ethogram/ethogram/internal/version"
)

// The score that an article gets for a word of the question depends on where the article has that word.
const (
	keywordScore  = 8
	headingScore  = 6 // in its id, title or summary
	bodyScore     = 1
	neededScore   = 6
	audienceScore = 3

	maxAnswers = 3
)

const unknownAnswer = "Ethogram's manual does not cover this question. " +
	"Do not guess an answer on its behalf; index lists what the manual does cover."

var limitations = []string{
	"A PASS covers the listed expectations in one observed run. It does not show that the agent is correct or safe.",
	"Ethogram is not a sandbox: a project's code runs with the server's rights and environment.",
	"Articles are found by the words of a question, and describe the product, not this project.",
}

type explainArgs struct {
	Topic    string `json:"topic"`
	Question string `json:"question"`
	Audience string `json:"audience"`
	Detail   string `json:"detail"`
}

func explain(_ context.Context, _ *registry.Call, args explainArgs) (any, error) {
	if err := trim("question", &args.Question, 2); err != nil {
		return nil, err
	}
	answerability, found := "exact", []*article{articleOf(cmp.Or(args.Topic, "overview"))}
	if args.Topic == "" && args.Question != "" {
		answerability, found = "partial", search(args.Question, args.Audience)
	}

	var parts, titles []string
	if reader := audienceOf(args.Audience); reader != nil {
		parts = append(parts, reader.focus)
	}
	shown := []article{}
	links := []mcp.Content{link(docsURI, "ethogram-docs-index", "Every topic, with its summary.", markdownType)}
	for _, a := range found {
		copied := *a
		if args.Detail == "full" {
			copied.Content = a.body
		}
		shown, parts, titles = append(shown, copied), append(parts, cmp.Or(copied.Content, a.Summary)), append(titles, a.Title)
		links = append(links, link(a.URI, a.ID, a.Summary, markdownType))
	}
	summary := "From Ethogram's manual: " + strings.Join(titles, "; ") + "."
	if len(found) == 0 {
		answerability, parts, summary = "unknown", []string{unknownAnswer}, unknownAnswer
	}
	return registry.Result{Summary: summary, Extra: links, Data: jsjson.NewObject(
		"answerability", answerability, "explanation", strings.Join(parts, "\n\n"), "audience", cmp.Or(args.Audience, "general"),
		"articles", shown, "index", articles(), "limitations", limitations,
		"docsVersion", version.Number, "ethogramVersion", version.Number, "contentLanguage", docsLanguage,
	)}, nil
}

// stopWords are the English and Portuguese words that a search ignores. They include everyday words, which would
// otherwise match an article's summary for any question.
const stopWords = `
	about after all already also an and any are as at be been before best between both but by can could describe did do
	does done each explain first for from get give good had has have help here how if in into is it its just keep kept know
	let like made make many may me mean means more most much must my need new no not of on once one only or other our out
	own please put same say says should show so some such tell than that the their them then there these they thing things
	this those three time to two up us very want was way we were what when where whether which while who whose why will
	with without work working works would write written you your
	day days world talk right next over several find finds take takes
	ethogram ran run running runs support supported supporting supports use used uses using
	ao aos as com como da das de do dos ela ele em era essa esse esta este eu explica explique faz fazer foi funciona isso
	isto mais me meu minha na nao nas no nos onde os ou para pode por porque posso qual quais quando que quem se ser serve
	sobre sua seu tem um uma voce
	executa executar roda rodar suporta suportar suporte usa usar uso`

var (
	wordPattern = lazy.Regexp(`[a-z0-9-]+`)
	// bareQuestion matches a question that only asks what Ethogram is, what it does or how it works.
	bareQuestion = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(please |por favor )?(can you |could you |pode )?(me )?` +
			`(what( is| s| does| can)?|how does|explain( what| how)?|describe|tell me (about|what|how)|` +
			`o que( e)?( que)?|para que( serve)?|como( funciona)?|explique( o que e| como funciona)?|explica|descreva)` +
			`( the| o)? ethogram( is( for)?| for| do| does| work| works| faz| funciona| serve)?( please| to me)?$`)
	})
)

// plainWords returns the words of a text, in lower case and without accents.
func plainWords(text string) []string {
	return wordPattern().FindAllString(strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(text)), -1)
}

// scores holds, for each article, what each of its words is worth.
var scores = sync.OnceValue(func() map[*article]map[string]int {
	all := map[*article]map[string]int{}
	for _, a := range articles() {
		worth := map[string]int{}
		texts := map[int]string{bodyScore: a.body, headingScore: a.ID + " " + a.Title + " " + a.Summary, keywordScore: a.keywords}
		for score, text := range texts {
			for _, word := range plainWords(text) {
				if len(word) > 1 {
					worth[word] = max(worth[word], score)
				}
			}
		}
		for word := range strings.FieldsSeq(stopWords) {
			delete(worth, word)
		}
		all[a] = worth
	}
	return all
})

// search returns the articles that best answer a question, or none.
func search(question, audience string) []*article {
	words := plainWords(question)
	if bareQuestion().MatchString(strings.Join(words, " ")) {
		return []*article{articleOf("overview")}
	}
	slices.Sort(words)
	words = slices.Compact(words)

	total := map[*article]int{}
	var found []*article
	for _, a := range articles() {
		for _, word := range words {
			total[a] += scores()[a][word]
		}
		if total[a] < neededScore {
			continue
		}
		if audience != "" && a.serves(audience) {
			total[a] += audienceScore
		}
		found = append(found, a)
	}
	slices.SortFunc(found, func(a, b *article) int { return cmp.Or(total[b]-total[a], strings.Compare(a.ID, b.ID)) })
	return found[:min(len(found), maxAnswers)]
}
