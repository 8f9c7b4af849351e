//go:build unix

package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ethogram/ethogram/internal/testkit"
)

func TestALogThatIsNotReadKeepsItsStartAndCountsTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		log, line := &backlog{out: writer}, strings.Repeat("x", 1023)+"\n"
		fmt.Fprintln(log, "first")
		synctest.Wait()
		for range maxLogBacklog/len(line) + 7 {
			fmt.Fprint(log, line)
		}
		log.flush(time.Second)
		go func() {
			log.flush(time.Second)
			fmt.Fprintln(log, "last")
			log.flush(time.Second)
			writer.Close()
		}()
		all, _ := io.ReadAll(reader)
		if text := strings.ReplaceAll(string(all), line, ""); !regexp.MustCompile(`^first\n.*dropped.* lines=7\nlast\n$`).MatchString(text) {
			t.Errorf("besides the long lines, the log has %q", text)
		}
	})
}

func TestANotebookWhoseLogIsNotReadAnswersAndStops(t *testing.T) {
	cmd := testkit.Command(t, t.TempDir(), "notebook", "serve", "--dir", ".", "--port", "0")
	cmd.Stderr = nil
	log, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	first, _ := bufio.NewReader(log).ReadString('\n')
	url, client := regexp.MustCompile(`http://\S+`).FindString(first), http.Client{Timeout: testkit.Patience}
	for range 100 { // each is logged with its path, and together they fill both the pipe and the backlog
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/"+strings.Repeat("x", 30_000), nil)
		response, err := client.Do(request)
		if err != nil {
			t.Fatalf("%.100v", errors.Unwrap(err))
		}
		response.Body.Close()
	}
	if err := errors.Join(testkit.Terminate(t, cmd), cmd.Wait()); err != nil {
		t.Errorf("SIGTERM ended it with %v", err)
	}
}
