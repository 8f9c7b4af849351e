package wire

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/story"
)

// geminiQuietKeys are the keys of a part that hold no call.
var geminiQuietKeys = []string{"text", "thought", "thoughtSignature", "inlineData", "fileData", "videoMetadata", "partMetadata"}

// geminiShownTools are the provider's own tools whose use an answer shows, with the names that their calls get.
var geminiShownTools = map[string]string{
	"googleSearch": "google_search", "googleSearchRetrieval": "google_search",
	"urlContext": "url_context", "codeExecution": "code_execution",
}

// geminiBrokenEnds are the finish reasons of an answer in which the model tried to make a call. The answer does not show that call.
var geminiBrokenEnds = []string{"MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS"}

// CamelCased returns o with its keys spelt as Gemini answers, and without nulls.
// Gemini's Python SDK writes function_call for functionCall, and null for every field that is not set.
func CamelCased(o *jsjson.Object) *jsjson.Object {
	spelt := &jsjson.Object{}
	for key, value := range o.All() {
		words := strings.Split(key, "_")
		for i := 1; i < len(words) && words[i] != ""; i++ {
			words[i] = strings.ToUpper(words[i][:1]) + words[i][1:]
		}
		if value != nil {
			spelt.Set(strings.Join(words, ""), value)
		}
	}
	return spelt
}

func geminiRequest(r *Request, body object) {
	for _, tool := range body.Objects("tools") {
		tool = CamelCased(tool)
		for kind := range tool.All() {
			switch {
			case kind == "functionDeclarations":
				for _, f := range tool.Objects(kind) {
					schema := f.Child("parameters", "parametersJsonSchema", "parameters_json_schema")
					r.Tools = append(r.Tools, Tool{f.Text("name"), schema})
				}
			case geminiShownTools[kind] != "":
				r.Tools, r.Hosted = append(r.Tools, Tool{Name: geminiShownTools[kind]}), append(r.Hosted, geminiShownTools[kind])
			case kind != "computerUse": // computerUse's calls are shown as function calls
				r.Unseen = append(r.Unseen, AnyTool)
			}
		}
	}
	var waiting []Call // a result may have no id, and then answers the first call of its name
	for _, content := range body.Objects("contents") {
		if content.Text("role") == "model" {
			r.spoke()
		} else {
			r.heard(content.First("parts"))
		}
		for _, part := range content.Objects("parts") {
			if call := part.Child("functionCall", "function_call"); call != nil {
				waiting = append(waiting, GeminiCall(call))
			}
			if response := part.Child("functionResponse", "function_response"); response != nil {
				result := GeminiResult(response)
				answers := func(c Call) bool {
					return c.Name == result.Name && (c.ID == result.ID || c.ID == "" || result.ID == "")
				}
				if i := slices.IndexFunc(waiting, answers); i >= 0 {
					result.Input = waiting[i].Input
					waiting = slices.Delete(waiting, i, i+1)
				}
				r.result(result)
			}
		}
	}
}

// GeminiCall reads a functionCall. Gemini leaves out args when there are none.
// Arguments that come in pieces, or under another key, are not known.
func GeminiCall(o *jsjson.Object) Call {
	call := Call{o.Text("id"), o.Text("name"), Sent.Arguments(o.First("args"))}
	rest := CamelCased(o).Without("id", "name", "args")
	if rest.Has("partialArgs") || rest.Flag("willContinue") || rest.Len() > 0 && o.First("args") == nil {
		call.Input = story.Value{}
	}
	return call
}

// GeminiResult reads a functionResponse. The API wants an object, so clients wrap any other result in "output" or "result".
func GeminiResult(o *jsjson.Object) Result {
	result := Result{Call: Call{ID: o.Text("id"), Name: o.Text("name")}, Content: value(o, "response")}
	if response := o.Child("response"); response.Len() == 1 && response.Has("output", "result") {
		result.Content = value(response, response.Keys()[0])
	}
	result.Replace = func(in story.Injection) {
		o.Delete("parts")
		if in.Error != "" {
			o.Set("response", jsjson.NewObject("error", in.Error))
		} else {
			o.Set("response", jsjson.NewObject("output", in.Result))
		}
	}
	return result
}

func geminiAnswer(a *Answer, body object) error {
	if len(body.Objects("candidates")) == 0 && body.Child("promptFeedback").Text("blockReason") == "" {
		return errors.New("it has no candidates")
	}
	_, err := geminiStream(a, []object{body})
	return err
}

func geminiStream(a *Answer, chunks []object) (whole bool, err error) {
	var queries, pages []any
	var asked [][]Call         // the calls of each candidate
	places := map[string]int{} // from a candidate's index to its place in asked
	for _, chunk := range chunks {
		a.Model = cmp.Or(chunk.Text("modelVersion"), a.Model)
		a.Finish = cmp.Or(chunk.Child("promptFeedback").Text("blockReason"), a.Finish)
		if usage := chunk.Child("usageMetadata"); usage.Amount("totalTokenCount") != nil {
			a.Usage = Usage(usage)
		}
		for i, candidate := range chunk.Objects("candidates") {
			index := cmp.Or(position(candidate, "index"), strconv.Itoa(i))
			if _, known := places[index]; !known {
				places[index], asked = len(asked), append(asked, nil)
			}
			a.Finish = cmp.Or(candidate.Text("finishReason"), a.Finish)
			a.Calls = asked[places[index]] // a part adds to the calls of its own candidate
			for _, part := range candidate.Child("content").Objects("parts") {
				a.geminiPart(part)
			}
			asked[places[index]], a.Calls = a.Calls, nil
			if searched := candidate.Child("groundingMetadata").List("webSearchQueries"); len(searched) > 0 {
				queries = searched
			}
			for _, page := range candidate.Child("urlContextMetadata").Objects("urlMetadata") {
				if url := any(page.Text("retrievedUrl")); !slices.Contains(pages, url) {
					pages = append(pages, url)
				}
			}
		}
	}
	a.choose(asked)
	if queries != nil {
		a.Results = append(a.Results, Result{Call: a.geminiRan("google_search", jsjson.NewObject("queries", queries)), Flag: Succeeded})
	}
	if pages != nil {
		a.geminiRan("url_context", jsjson.NewObject("urls", pages))
	}
	if slices.Contains(geminiBrokenEnds, a.Finish) {
		a.Failure = "it ended its answer with " + a.Finish
	}
	return a.Finish != "", nil
}

// geminiRan adds a call of a tool that the provider ran.
func (a *Answer) geminiRan(tool string, input any) Call {
	call := Call{tool + "-" + strconv.Itoa(len(a.Calls)+1), tool, story.Known(input)}
	a.Calls = append(a.Calls, call)
	return call
}

func (a *Answer) geminiPart(part object) {
	if part.First("thought") != true {
		a.Text += part.Text("text")
	}
	for key, v := range part.All() {
		switch {
		case key == "functionCall" && v != nil:
			if call := GeminiCall(asObject(v)); call.Name != "" || len(a.Calls) == 0 {
				a.Calls = append(a.Calls, call)
			}
		case key == "executableCode" && v != nil:
			a.geminiRan("code_execution", v)
		case key == "codeExecutionResult" && len(a.Calls) > 0:
			result := Result{Call: a.Calls[len(a.Calls)-1], Content: value(asObject(v), "output"), Flag: Failed}
			if asObject(v).Text("outcome") == "OUTCOME_OK" {
				result.Flag = Succeeded
			}
			a.Results = append(a.Results, result)
		case !slices.Contains(geminiQuietKeys, key):
			a.unknown("a part with the key", key, v)
		}
	}
}
