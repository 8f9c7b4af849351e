package behavior

import (
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"slices"
)

// Tags of values in a recording.
const (
	tagNull byte = iota
	tagFalse
	tagTrue
	tagInteger // a varint
	tagFloat   // eight bytes, little-endian
	tagString
	tagArray
	tagObject // keys in order, so that equal values have equal bytes
)

func appendString(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

func appendValue(b []byte, v any) []byte {
	switch v := v.(type) {
	case bool:
		if v {
			return append(b, tagTrue)
		}
		return append(b, tagFalse)
	case float64:
		if math.Abs(v) <= maxNumber && v == math.Trunc(v) && (v != 0 || !math.Signbit(v)) {
			return binary.AppendVarint(append(b, tagInteger), int64(v))
		}
		return binary.LittleEndian.AppendUint64(append(b, tagFloat), math.Float64bits(v))
	case string:
		return appendString(append(b, tagString), v)
	case []any:
		b = binary.AppendUvarint(append(b, tagArray), uint64(len(v)))
		for _, item := range v {
			b = appendValue(b, item)
		}
		return b
	case map[string]any:
		b = binary.AppendUvarint(append(b, tagObject), uint64(len(v)))
		var few [16]string // spares the usual small object an allocation
		keys := slices.AppendSeq(few[:0], maps.Keys(v))
		slices.Sort(keys)
		for _, key := range keys {
			b = appendValue(appendString(b, key), v[key])
		}
		return b
	}
	return append(b, tagNull)
}

var errDamaged = errors.New("its data is damaged")

// A decoder reads a recording's bytes. After its first error it returns zeros.
type decoder struct {
	data []byte
	err  error
}

func (d *decoder) fail() { d.data, d.err = nil, errDamaged }

func (d *decoder) take(n uint64) []byte {
	if n > uint64(len(d.data)) {
		d.fail()
		return nil
	}
	taken := d.data[:n]
	d.data = d.data[n:]
	return taken
}

func (d *decoder) byte() byte {
	if b := d.take(1); len(b) == 1 {
		return b[0]
	}
	return 0
}

func (d *decoder) uvarint() uint64 {
	v, n := binary.Uvarint(d.data)
	d.skip(n)
	return v
}

func (d *decoder) varint() int64 {
	v, n := binary.Varint(d.data)
	d.skip(n)
	return v
}

func (d *decoder) skip(n int) {
	if n <= 0 {
		d.fail()
		return
	}
	d.data = d.data[n:]
}

func (d *decoder) bytes() []byte { return d.take(d.uvarint()) }

func (d *decoder) string() string { return string(d.bytes()) }

// maxRecordedDepth allows for a game action's parameters inside its call.
const maxRecordedDepth = MaxValueDepth + 1

func (d *decoder) value(depth int) any {
	if depth > maxRecordedDepth {
		d.fail()
	}
	switch tag := d.byte(); tag {
	case tagNull:
	case tagFalse, tagTrue:
		return tag == tagTrue
	case tagInteger:
		return float64(d.varint())
	case tagFloat:
		if b := d.take(8); b != nil {
			return math.Float64frombits(binary.LittleEndian.Uint64(b))
		}
	case tagString:
		return d.string()
	case tagArray:
		list := []any{}
		for n := d.uvarint(); n > 0 && d.err == nil; n-- {
			list = append(list, d.value(depth+1))
		}
		return list
	case tagObject:
		object := map[string]any{}
		for n := d.uvarint(); n > 0 && d.err == nil; n-- {
			key := d.string()
			object[key] = d.value(depth + 1)
		}
		return object
	default:
		d.fail()
	}
	return nil
}
