package trace

import (
	"errors"
	"fmt"
	"slices"
)

// maxPreamble is how many records may come before one that shows the format.
const maxPreamble = 1000

// A detector passes records to the reader of the first format that claims one.
type detector struct {
	rec      *recorder
	format   *Format
	reader   reader
	preamble []object
}

func (d *detector) read(record object) error {
	if d.format != nil && d.format.claims(record) {
		return d.reader.read(record)
	}
	switch other := looksLike(record); {
	case d.format != nil && other != "":
		return fmt.Errorf("this record is in another format (%s) than those before it", other)
	case d.format != nil:
		return d.reader.read(record)
	case other != "":
		return d.start(record)
	case text(record, "type") == "" || len(d.preamble) == maxPreamble:
		return errUnknown
	}
	d.preamble = append(d.preamble, record)
	return nil
}

func (d *detector) start(record object) error {
	want := d.rec.opts.Format
	i := slices.IndexFunc(Formats, func(f Format) bool { return (want == "" || want == f.Name) && f.claims(record) })
	if i < 0 {
		return fmt.Errorf("it is not in the format %s; it looks like %s", want, looksLike(record))
	}
	d.format = &Formats[i]
	d.reader = d.format.open(d.rec)
	for _, record := range append(d.preamble, record) {
		if err := d.reader.read(record); err != nil {
			return err
		}
	}
	return nil
}

func (d *detector) finish() error {
	switch {
	case d.format == nil && d.preamble == nil:
		return errEmpty
	case d.format == nil:
		return errUnknown
	}
	if err := d.reader.finish(); err != nil {
		return err
	}
	if !d.rec.acted {
		return errors.New("it holds no conversation: nothing in it comes from the agent")
	}
	return nil
}
