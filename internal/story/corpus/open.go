package corpus

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"sync"

	"github.com/klauspost/compress/gzip"
)

const gzipMagic = "\x1f\x8b"

// open returns a file's text, and decompresses it if it is gzip.
func (f Files) open(name string) (text io.Reader, done func(), err error) {
	if text, done, err = f.openBytes(name); err != nil {
		return nil, nil, err
	}
	buffered := bufio.NewReader(text)
	if start, _ := buffered.Peek(len(gzipMagic)); string(start) != gzipMagic {
		return buffered, done, nil
	}
	if text, err = gzip.NewReader(buffered); err != nil {
		done()
	}
	return text, done, err
}

func (f Files) openBytes(name string) (in io.Reader, done func(), err error) {
	if kept := f.pipes.kept(name); kept != nil {
		return io.NewSectionReader(kept, 0, math.MaxInt64), func() {}, nil
	}
	if name == StdinName && f.Stdin != nil {
		in, err = f.pipes.keep(name, f.Stdin)
		return in, func() {}, err
	}
	info, err := fs.Stat(f.fs(), name)
	switch {
	case err != nil:
		return nil, nil, err
	case info.IsDir():
		return nil, nil, errors.New("it is a directory with no " + traceNames + " file")
	case f.Within != nil && !info.Mode().IsRegular():
		return nil, nil, errors.New("it is not a regular file")
	}
	file, err := f.fs().Open(name)
	if err != nil {
		return nil, nil, err
	}
	if in = file; !info.Mode().IsRegular() {
		if in, err = f.pipes.keep(name, file); err != nil {
			file.Close()
		}
	}
	return in, func() { file.Close() }, err
}

// KeepPipes lets the runs be read more than once, by copying standard input and other pipes to temporary files. The
// returned function deletes the copies.
func (f *Files) KeepPipes() (discard func()) {
	p := &pipes{copies: map[string]*os.File{}}
	f.pipes = p
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, file := range p.copies {
			file.Close()
			os.Remove(file.Name())
		}
	}
}

// pipes holds the copies. A nil *pipes makes none.
type pipes struct {
	mu     sync.Mutex
	copies map[string]*os.File
}

func (p *pipes) kept(name string) *os.File {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.copies[name]
}

func (p *pipes) keep(name string, in io.Reader) (io.Reader, error) {
	if p == nil {
		return in, nil
	}
	file, err := os.CreateTemp("", "ethogram-trace-")
	if err != nil {
		return nil, fmt.Errorf("it is a pipe, and no copy of it can be kept: %w", err)
	}
	_ = os.Remove(file.Name()) // delete it now if the system allows, so that a killed process leaves no copy
	p.mu.Lock()
	defer p.mu.Unlock()
	p.copies[name] = file
	return io.TeeReader(in, file), nil
}
