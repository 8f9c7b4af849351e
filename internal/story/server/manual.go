package server

import (
	"slices"
	"strings"
	"sync"

	"github.com/ethogram/ethogram/docs"
	"github.com/ethogram/ethogram/internal/story"
)

const (
	docsLanguage = "en"
	everyone     = "all"
	authors      = "agent-developer application-developer qa"
	operators    = "agent-developer platform-sre qa technical-leader"
)

// A topic is a page of the manual; see [docs.Topic]. Its first heading is its title and its first paragraph its summary.
type topic struct {
	id, audiences, related string
	keywords               string // English and Portuguese, without accents
}

var topics = []topic{
	{"overview", everyone, "tutorial mental-model limitations stakeholders",
		"overview introduction purpose prove proves benefit benefits visao geral objetivo"},
	{"mental-model", everyone, "authoring evaluation-semantics",
		"concept concepts contract evidence verdict observed conceito conceitos contrato evidencia veredito"},
	{"authoring", "agent-developer application-developer qa technical-leader", "mental-model workflows existing-agent",
		"author authoring story stories given prompt definestory defineagent typescript yaml discovery tsconfig " +
			"import imports config configuration historia historias"},
	{"execution", "agent-developer application-developer maintainer security", "existing-agent security-privacy evaluation-semantics",
		"execute execution profile profiles story calltool external evidence signal abort timeout execucao perfil evidencia"},
	{"evaluation-semantics", "agent-developer qa technical-leader security product-domain-owner", "mental-model limitations",
		"matcher matchers expectation expectations assert assertion pass fail verdict arguments evaluate " +
			"evaluation avaliacao expectativa expectativas " + strings.Join(story.Kinds, " ")},
	{"architecture", "technical-leader platform-sre maintainer mcp-host-integrator", "mcp security-privacy",
		"architecture internals component components worker workers esbuild revision digest arquitetura"},
	{"workflows", "agent-developer application-developer platform-sre support", "authoring existing-agent troubleshooting",
		"install installation setup init starter started quickstart workflow workflows ci terminal cli dev watch " +
			"report reports instalar instalacao comecar fluxo"},
	{"existing-agent", "application-developer agent-developer maintainer", "execution authoring",
		"existing wrap integrate integration framework vercel sdk langchain langgraph openai anthropic python existente integrar integracao"},
	{"mcp", "agent-developer platform-sre mcp-host-integrator support", "security-privacy troubleshooting architecture",
		"mcp server host stdio resources prompts cursor claude codex acknowledgement pagination truncated servidor"},
	{"security-privacy", "security privacy-compliance platform-sre technical-leader mcp-host-integrator", "execution mcp limitations",
		"security secure safe privacy gdpr lgpd hipaa compliance pii secret secrets credentials sandbox trust " +
			"telemetry retention redaction injection seguranca privacidade dados"},
	{"limitations", everyone, "overview evaluation-semantics",
		"prove proves limitation limitations limit limits unsupported python language languages windows judge " +
			"multi-turn limitacao limitacoes limites linguagem"},
	{"troubleshooting", "agent-developer platform-sre support maintainer", "mcp workflows security-privacy",
		"troubleshoot troubleshooting doctor error errors stale timeout debug broken crash node erro erros falha diagnostico"},
	{"stakeholders", "engineering-manager product-domain-owner qa security support all", "overview mental-model security-privacy",
		"stakeholder stakeholders review reviewer reviewers reviewing manager owner qa sign-off revisar revisao gestor"},
	{"glossary", everyone, "authoring mental-model",
		"glossary terminology terms vocabulary glossario termos"},
	{"matchers", authors, "command-agents evaluation-semantics",
		"matcher matchers filter filters expectation expectations assert arguments args argsmatch regex order forbid same catches yaml " +
			strings.Join(story.Kinds, " ")},
	{"command-agents", authors, "matchers conversations existing-agent",
		"yaml story stories format syntax command program python stand-in stand-ins mock mocks stub tap workspace servers"},
	{"conversations", authors, "command-agents matchers",
		"conversation conversations multi-turn turn turns state simulated cases parameterize conversa"},
	{"model-tap", authors, "command-agents ci",
		"model tap proxy record recording recordings replay cassette upstream offline inject block"},
	{"traces", operators, "logs draft matchers",
		"trace traces transcript transcripts format formats otlp opentelemetry spans jaeger gemini langchain langgraph rollout atif recorded"},
	{"logs", operators, "traces draft ci",
		"log logs production check appliesto gzip folder thousands monitor monitoring producao"},
	{"draft", authors, "logs matchers traces",
		"draft drafts drafting generate mine infer bootstrap log logs rules rascunho gerar"},
	{"ci", operators, "gate logs workflows",
		"ci pipeline github actions junit exit report reports repeat flaky watch"},
	{"gate", operators, "ci mutate",
		"gate regression regressions baseline compare noise flaky statistics regressao"},
	{"mutate", authors, "matchers gate",
		"mutate mutation mutant mutants coverage vacuous"},
	{"page", everyone, "workflows ci",
		"page browser dev html timeline ui pagina"},
	{"migrating", "agent-developer application-developer maintainer mcp-host-integrator", "mcp workflows",
		"migrate migrating migration upgrade npm compatibility migrar"},
	{"tutorial", everyone, "workflows existing-agent mental-model",
		"tutorial beginner newcomer started quickstart walkthrough comecar iniciante"},
	{"configuration", authors, "command-agents matchers",
		"config configuration yaml key keys placeholder placeholders stdin env configuracao"},
	{"model-tap-details", authors, "model-tap configuration",
		"preset presets upstream mismatch recording replay"},
	{"batches", operators, "ci gate",
		"batch jobs parallel shard shards merge strict stop-early max-error-rate"},
	{"trace-formats", operators, "traces logs",
		"format formats subagent subagents gap gaps partial errorpattern otlp jaeger atif rollout"},
	{"methods", operators, "gate draft",
		"method methods statistics alpha fisher interval benchmark measured estatistica"},
}

// An audience is a kind of reader.
type audience struct {
	id    string
	first []string // the topics that learn-ethogram starts with
	focus string
}

var audiences = []audience{
	{"agent-developer", []string{"authoring", "execution", "existing-agent"},
		"For an agent developer, what matters is writing Stories and recording the agent's real calls."},
	{"application-developer", []string{"existing-agent", "authoring", "execution"},
		"For an application developer, what matters is putting an agent under test without rewriting it."},
	{"technical-leader", []string{"architecture", "security-privacy", "stakeholders"},
		"For a technical leader, what matters is which part owns what, and what a result can be trusted for."},
	{"engineering-manager", []string{"stakeholders", "overview", "limitations"},
		"For an engineering manager, what matters is who reviews Stories and which risks they leave open."},
	{"qa", []string{"evaluation-semantics", "authoring", "stakeholders"},
		"For QA, what matters is exactly when an expectation passes, fails or cannot be decided."},
	{"platform-sre", []string{"architecture", "troubleshooting", "mcp", "security-privacy"},
		"For platform and SRE work, what matters is the processes, time limits and ways of failing."},
	{"security", []string{"security-privacy", "execution", "evaluation-semantics"},
		"For a security reviewer, what matters is which code runs, with which rights, and on whose consent."},
	{"privacy-compliance", []string{"security-privacy", "stakeholders", "limitations"},
		"For privacy and compliance, what matters is where data goes and what is kept."},
	{"product-domain-owner", []string{"stakeholders", "evaluation-semantics"},
		"For a product or domain owner, what matters is whether a Story states the rule that the business means."},
	{"support", []string{"troubleshooting", "mcp", "workflows"}, "For support, what matters is getting from an error code to its remedy."},
	{"maintainer", []string{"architecture", "troubleshooting", "existing-agent"},
		"For a maintainer, what matters is where each check lives and how to find a fault."},
	{"mcp-host-integrator", []string{"mcp", "architecture", "security-privacy"},
		"For a host integrator, what matters is the tools' contracts, consent before a run, and output bounds."},
}

func audienceOf(id string) *audience {
	if i := slices.IndexFunc(audiences, func(a audience) bool { return a.id == id }); i >= 0 {
		return &audiences[i]
	}
	return nil
}

func audienceIDs() (ids []string) {
	for _, a := range audiences {
		ids = append(ids, a.id)
	}
	return ids
}

type article struct {
	ID        string   `json:"id"`
	Title     string   `json:"title"`
	Summary   string   `json:"summary"`
	Audiences []string `json:"audiences"`
	Related   []string `json:"related"`
	URI       string   `json:"uri"`
	Content   string   `json:"content,omitempty"` // set on a copy, when it is asked for

	body, keywords string
}

func (a *article) serves(audience string) bool {
	return slices.Contains(a.Audiences, audience) || slices.Contains(a.Audiences, everyone)
}

// articles returns the manual in index order.
var articles = sync.OnceValue(func() []*article {
	all := make([]*article, len(topics))
	for i, t := range topics {
		body := docs.Topic(t.id)
		heading, rest, _ := strings.Cut(body, "\n\n")
		summary, _, _ := strings.Cut(rest, "\n\n")
		all[i] = &article{
			ID: t.id, Title: strings.TrimPrefix(heading, "# "), Summary: strings.Join(strings.Fields(summary), " "),
			Audiences: strings.Fields(t.audiences), Related: strings.Fields(t.related), URI: topicsURI + t.id,
			body: body, keywords: t.keywords,
		}
	}
	return all
})

func articleOf(id string) *article {
	if i := slices.IndexFunc(topics, func(t topic) bool { return t.id == id }); i >= 0 {
		return articles()[i]
	}
	return nil
}
