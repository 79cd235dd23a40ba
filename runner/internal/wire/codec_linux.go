package wire

import (
	"encoding/binary"
	"errors"
	"reflect"
)

// Both ends are the same program, so a message needs no names or types: it is
// its exported fields in order, as varints and bytes. JSON cannot carry a path
// that is not UTF-8, and gob takes a millisecond in each process to set up.

// Encode appends v to out.
func Encode[T any](out []byte, v T) []byte { return encode(out, reflect.ValueOf(v)) }

// Decode reads what Encode wrote. It allocates at most an element of a slice for each byte.
func Decode[T any](in []byte) (v T, err error) {
	if in, err = decode(in, reflect.ValueOf(&v).Elem()); len(in) > 0 {
		err = errMalformed
	}
	return v, err
}

func encode(out []byte, v reflect.Value) []byte {
	number := func(n int) []byte { return binary.AppendUvarint(out, uint64(n)) }
	switch v.Kind() {
	case reflect.Bool, reflect.Pointer:
		if v.IsZero() {
			return number(0)
		} else if out = number(1); v.Kind() == reflect.Pointer {
			out = encode(out, v.Elem())
		}
	case reflect.String:
		out = append(number(v.Len()), v.String()...)
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanInterface() {
				out = encode(out, field)
			}
		}
	case reflect.Slice, reflect.Array:
		out = number(v.Len())
		for i := range v.Len() {
			out = encode(out, v.Index(i))
		}
	case reflect.Map:
		out = number(v.Len())
		for entry := v.MapRange(); entry.Next(); {
			out = encode(encode(out, entry.Key()), entry.Value())
		}
	default:
		if v.CanUint() {
			return binary.AppendUvarint(out, v.Uint())
		}
		return number(int(v.Int()))
	}
	return out
}

var errMalformed = errors.New("a message is malformed")

// decode fills v, and returns the rest of in.
func decode(in []byte, v reflect.Value) (_ []byte, err error) {
	if v.Kind() == reflect.Struct {
		for i := 0; i < v.NumField() && err == nil; i++ {
			if field := v.Field(i); field.CanSet() {
				in, err = decode(in, field)
			}
		}
		return in, err
	}
	n, size := binary.Uvarint(in)
	if size <= 0 {
		return nil, errMalformed
	}
	switch in = in[size:]; {
	case n == 0:
	case v.CanUint():
		v.SetUint(n)
	case v.CanInt():
		v.SetInt(int64(n))
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return decode(in, v.Elem())
	case n > uint64(len(in)), v.Kind() == reflect.Array && int(n) != v.Len():
		return nil, errMalformed
	case v.Kind() == reflect.String:
		v.SetString(string(in[:n]))
		return in[n:], nil
	case v.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for ; n > 0 && err == nil; n-- {
			key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			if in, err = decode(in, key); err == nil {
				in, err = decode(in, value)
			}
			v.SetMapIndex(key, value)
		}
	default:
		if v.Kind() == reflect.Slice {
			v.Set(reflect.MakeSlice(v.Type(), int(n), int(n)))
		}
		for i := 0; i < int(n) && err == nil; i++ {
			in, err = decode(in, v.Index(i))
		}
	}
	return in, err
}
