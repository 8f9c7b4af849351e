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
	"googleSearch": "google_search", "googleSearchRetrieval": "google_search", "urlContext": "url_context", "codeExecution": "code_execution",
}

// geminiBrokenEnds are the reasons for an end at which the model was asking for a call that it does not show.
var geminiBrokenEnds = []string{"MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS"}

// camel spells a key of a request as answers do; the API takes function_call for functionCall.
func camel(key string) string {
	words := strings.Split(key, "_")
	for i, word := range words {
		if i > 0 && word != "" {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}

func geminiRequest(r *Request, body object) {
	for _, tool := range body.Objects("tools") {
		for key := range tool.All() {
			switch kind := camel(key); {
			case kind == "functionDeclarations":
				for _, f := range tool.Objects(key) {
					schema := cmp.Or(f.Child("parameters"), f.Child("parametersJsonSchema"), f.Child("parameters_json_schema"))
					r.Tools = append(r.Tools, Tool{f.Text("name"), schema})
				}
			case geminiShownTools[kind] != "":
				r.Tools, r.Hosted = append(r.Tools, Tool{Name: geminiShownTools[kind]}), append(r.Hosted, geminiShownTools[kind])
			case kind != "computerUse": // whose calls are function calls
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
			if call := cmp.Or(part.Child("functionCall"), part.Child("function_call")); call != nil {
				waiting = append(waiting, geminiCall(call))
			}
			if response := cmp.Or(part.Child("functionResponse"), part.Child("function_response")); response != nil {
				result := geminiResult(response)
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

func geminiCall(call object) Call {
	return Call{call.Text("id"), call.Text("name"), arguments(call.First("args"))}
}

// geminiResult follows the API's convention: a response has an output or an error, or else is the output.
func geminiResult(o object) Result {
	result := Result{Call: Call{ID: o.Text("id"), Name: o.Text("name")}, Content: value(o, "response")}
	if response := o.Child("response"); response.Len() == 1 && response.Keys()[0] == "output" {
		result.Content = value(response, "output")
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
	var asked [][]Call         // by each candidate
	places := map[string]int{} // in asked, by a candidate's index
	for _, chunk := range chunks {
		a.Model = cmp.Or(chunk.Text("modelVersion"), a.Model)
		a.Finish = cmp.Or(chunk.Child("promptFeedback").Text("blockReason"), a.Finish)
		if usage := chunk.Child("usageMetadata"); usage.Amount("totalTokenCount") != nil {
			a.Usage = tokens(usage, "promptTokenCount", "candidatesTokenCount", "totalTokenCount")
			// Other providers count reasoning as output.
			if a.Usage.Reasoning = usage.Amount("thoughtsTokenCount"); a.Usage.Reasoning != nil && a.Usage.Output != nil {
				*a.Usage.Output += *a.Usage.Reasoning
			}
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
			call := geminiCall(asObject(v))
			if asObject(v).First("partialArgs") != nil || asObject(v).First("willContinue") == true {
				call.Input = story.Value{} // they come in pieces, which are not put together
			}
			if call.Name != "" || len(a.Calls) == 0 {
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
