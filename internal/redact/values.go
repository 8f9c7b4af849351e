package redact

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
)

// Value returns a copy of plain JSON with the secrets hidden. A number that is a secret
// becomes its mark, and so does a list whose items spell one, such as a log of keys.
func (s *Set) Value(v any) any {
	if s == nil {
		return v
	}
	switch v := v.(type) {
	case string:
		return s.Text(v)
	case float64:
		text := numberText(v)
		if at := slices.IndexFunc(s.given, func(secret Secret) bool { return secret.Value == text }); at >= 0 {
			return Mark(s.given[at].Name)
		}
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = s.Value(item)
		}
		if mark := s.spelt(list); mark != "" {
			return mark
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(v))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			object[s.Text(key)] = s.Value(v[key])
		}
		return object
	}
	return v
}

func numberText(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

// spelt returns the mark of a secret that the items of a list, or one field of each, spell out.
func (s *Set) spelt(list []any) string {
	if len(s.secrets) == 0 {
		return ""
	}
	columns := map[string][]string{}
	add := func(column string, v any) {
		switch v := v.(type) {
		case string:
			columns[column] = append(columns[column], v)
		case float64:
			columns[column] = append(columns[column], numberText(v))
		}
	}
	for _, item := range list {
		add("", item)
		fields, _ := item.(map[string]any)
		for name, field := range fields {
			add(name, field)
		}
	}
	for _, h := range s.secrets {
		for _, column := range columns {
			// An item that held all of the secret has its mark by now, which must not count.
			if len(column) >= MinLength && h.whole.MatchString(strings.ReplaceAll(strings.Join(column, ","), h.mark, "")) {
				return h.mark
			}
		}
	}
	return ""
}

// Error returns err, or if that shows a secret, an error of the same code that does not.
func (s *Set) Error(err error) error {
	if s == nil || err == nil || !s.Holds(err.Error()) && !s.Holds(fault.From(err).Detail()) {
		return err
	}
	hidden := *fault.From(err)
	hidden.Err = nil
	return new(In(s, hidden))
}

// In returns a copy of v with the secrets hidden in all that it exports, however deep.
// So a field that is added to a type is covered without anyone having to think of it.
func In[T any](s *Set, v T) T {
	if s != nil {
		s.hide(reflect.ValueOf(&v).Elem())
	}
	return v
}

// hide changes v, but nothing that v refers to.
func (s *Set) hide(v reflect.Value) {
	switch kind := v.Kind(); {
	case !v.CanSet() || v.IsZero():
	case kind == reflect.String:
		v.SetString(s.Text(v.String()))
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			s.hide(field)
		}
	case kind == reflect.Pointer:
		v.Set(s.hiddenCopy(v.Elem()).Addr())
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		v.SetBytes([]byte(s.Text(string(v.Bytes()))))
	case kind == reflect.Slice:
		list := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		for i := range reflect.Copy(list, v) {
			s.hide(list.Index(i))
		}
		v.Set(list)
	case kind == reflect.Map:
		object := reflect.MakeMap(v.Type())
		for key, value := range v.Seq2() {
			object.SetMapIndex(s.hiddenCopy(key), s.hiddenCopy(value))
		}
		v.Set(object)
	case kind == reflect.Interface:
		switch held := v.Interface().(type) {
		case *jsjson.Object:
			v.Set(reflect.ValueOf(s.Object(held)))
		case error:
			v.Set(reflect.ValueOf(s.Error(held)))
		case float64, []any, map[string]any:
			v.Set(reflect.ValueOf(s.Value(held)))
		default:
			v.Set(s.hiddenCopy(v.Elem()))
		}
	}
}

func (s *Set) hiddenCopy(v reflect.Value) reflect.Value {
	c := reflect.New(v.Type()).Elem()
	c.Set(v)
	s.hide(c)
	return c
}
