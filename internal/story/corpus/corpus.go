// Package corpus reads many recorded runs at once: files, folders, globs and
// standard input, compressed or not. Only a few runs are in memory at a time.
package corpus

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"runtime"
	"runtime/debug"
	"strconv"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story/trace"
	"github.com/ethogram/ethogram/internal/textfile"
)

// StdinName is the name of standard input among [Files.Names].
const StdinName = "-"

// Files names some traces and says how to read them.
type Files struct {
	Names   []string // of files, folders or globs; at least one
	Stdin   io.Reader
	Lines   bool // each line is a run
	Options trace.Options
	// Within, unless nil, is the folder that holds all the files. No name or link leads out of it.
	Within *os.Root

	pipes *pipes // see [Files.KeepPipes]
}

// A Run is one recorded run, or why it cannot be read.
type Run struct {
	Source string // the file, followed by :LINE and #NAME if the run has them
	trace.Part
}

// Each calls work for every run, on several goroutines. It then calls use with each result, on the caller's
// goroutine and in the order of the runs. Every name gives at least one run, which may be an error. Each stops
// early only if ctx ends. The warnings name the files in folders that were not read.
func Each[T any](ctx context.Context, f Files, work func(Run) T, use func(T)) (warnings []string, err error) {
	names, warnings := f.expand()
	workers := runtime.GOMAXPROCS(0)
	type task struct {
		job
		done chan func()
	}
	tasks, results := make(chan task), make(chan chan func(), 2*workers)
	for range workers {
		go func() {
			for t := range tasks {
				t.done <- prepare(t.job, work, use)
			}
		}()
	}
	// A read from a pipe cannot be interrupted. Reading on this goroutine lets Each return without waiting for it.
	go func() {
		defer close(results)
		defer close(tasks)
		for job := range f.jobs(names) {
			t := task{job, make(chan func(), 1)}
			select {
			case results <- t.done:
				tasks <- t
			case <-ctx.Done():
				return
			}
		}
	}()
	for done := receive(ctx, results); done != nil; done = receive(ctx, results) {
		if finish := receive(ctx, done); finish != nil {
			finish()
		}
	}
	return warnings, ctx.Err()
}

// prepare calls work for a job's runs. The function that it returns calls use, and must run on the caller's
// goroutine. If work panicked, that function panics again, because a server can recover only on its own goroutine.
func prepare[T any](j job, work func(Run) T, use func(T)) (finish func()) {
	defer func() {
		if cause := recover(); cause != nil {
			stack := debug.Stack()
			finish = func() { panic(fmt.Sprintf("%v, while reading %s\n%s", cause, j.source, stack)) }
		}
	}()
	var made []T
	for _, run := range j.runs() {
		made = append(made, work(run))
	}
	return func() {
		for _, one := range made {
			use(one)
		}
	}
}

// receive returns the next value, or the zero value if there are no more or ctx has ended.
func receive[T any](ctx context.Context, from <-chan T) (value T) {
	if ctx.Err() == nil {
		select {
		case value = <-from:
		case <-ctx.Done():
		}
	}
	return value
}

// A job reads a whole file, or a few lines of one.
type job struct {
	source string
	reads  []func() []trace.Part
}

// linesPerJob is how many lines one job reads. Batching them reduces the cost of passing jobs to workers.
const linesPerJob = 16

func (j job) runs() (runs []Run) {
	for _, read := range j.reads {
		for _, part := range read() {
			run := Run{j.source, part}
			if part.Line > 0 {
				run.Source += ":" + strconv.Itoa(part.Line)
			}
			if part.Name != "" {
				run.Source += "#" + part.Name
			}
			runs = append(runs, run)
		}
	}
	return runs
}

func (f Files) jobs(names []string) iter.Seq[job] {
	return func(yield func(job) bool) {
		for _, name := range names {
			j := job{source: name}
			if name == StdinName && f.Stdin != nil {
				j.source = "stdin"
			}
			if picked, ok := f.onePlace(name); ok {
				j = job{picked.file, []func() []trace.Part{func() []trace.Part { return f.readPlace(picked) }}}
			} else if !f.Lines {
				j.reads = append(j.reads, func() []trace.Part { return f.readWhole(name, j.source) })
			} else if !f.readLines(name, &j, yield) {
				return
			}
			if len(j.reads) > 0 && !yield(j) {
				return
			}
		}
	}
}

func (f Files) readWhole(name, source string) []trace.Part {
	in, done, err := f.open(name)
	if err != nil {
		return unreadable(source, err)
	}
	defer done()
	opts := f.Options
	switch {
	case name != source: // standard input has no folder
	case f.Within != nil:
		opts.Beside, _ = fs.Sub(f.Within.FS(), path.Dir(path.Clean(name))) // the file was opened, so its folder is valid
	default:
		opts.Beside = os.DirFS(path.Dir(name))
	}
	return trace.ReadAll(in, source, opts)
}

// readLines adds the file's lines to j, and yields j each time it is full. The last lines stay in j for the caller
// to yield.
func (f Files) readLines(name string, j *job, yield func(job) bool) bool {
	in, done, err := f.open(name)
	if err != nil {
		j.reads = append(j.reads, func() []trace.Part { return unreadable(name, err) })
		return true
	}
	defer done()
	source, empty := j.source, true
	for line := range textfile.Lines(in, trace.MaxRecord) {
		empty = false
		read := func() []trace.Part { return trace.ReadLine(line, source, f.Options) }
		if j.reads = append(j.reads, read); len(j.reads) == linesPerJob {
			if !yield(*j) {
				return false
			}
			j.reads = nil
		}
	}
	if empty { // it gets the error of an empty trace, so that it is not passed over
		j.reads = append(j.reads, func() []trace.Part { return trace.ReadLine(textfile.Line{}, source, f.Options) })
	}
	return true
}

func unreadable(source string, err error) []trace.Part {
	return []trace.Part{{Err: trace.Invalid(fault.Problem{Source: source}, fault.WithoutPath(err))}}
}
