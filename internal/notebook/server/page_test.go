package server_test

import (
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
	"github.com/ethogram/ethogram/internal/testkit/pagetest"
)

func TestABrowserGetsInWithTheTokenAsItsPassword(t *testing.T) {
	pagetest.Require(t)
	cmd := testkit.Command(t, sample(t), "notebook", "serve", "--dir", ".", "--port", "0")
	cmd.Env = append(cmd.Env, "EBONY_TOKEN=secret")
	url, _ := testkit.Listening(t, cmd)

	p := pagetest.Open(t, strings.Replace(url, "//", "//me:secret@", 1))
	p.WaitText("h1", "12 proposals")
	p.Navigate(url + "/docs")
	p.WaitText("#write_proposal", "frontmatter.proposed_at")
	p.Screenshot("notebook-docs")
}
