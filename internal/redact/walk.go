package redact

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"assay/internal/secret"
)

// Value returns a copy of value with every string redacted, but for IDs,
// hashes and Assay's own vocabulary. A field added later is redacted unless it
// is listed here. The copy shares the parts that hold no text.
func Value[T any](r *Redactor, value T) T {
	r.walk(reflect.ValueOf(&value).Elem(), freeText)
	return value
}

// treatment is what a field's strings are.
type treatment int

const (
	freeText treatment = iota
	vocabulary
	distinctName
	deviceID
	commandLine
	environment
)

// treatments is keyed by "Type.Field", or by "Field" for that field of any type.
var treatments = map[string]treatment{
	"ID": vocabulary, "Experiment": vocabulary, "Runs": vocabulary, "Role": vocabulary, "Finish": vocabulary,
	"Throttle": vocabulary, "Waive": vocabulary, "Stage": vocabulary, "Code": vocabulary, "Metric": vocabulary,
	"Gate.Name": vocabulary, "Origin.Kind": vocabulary, "Tool": vocabulary, "Unit": vocabulary, "Backend": vocabulary,
	"PCIID": vocabulary,

	"Arm": distinctName, "Arm.Name": distinctName, "Prompt.ID": distinctName, "RequestResult.ID": distinctName,
	"Prompt.Workload": distinctName, "RequestResult.Workload": distinctName, "WorkloadSummary.Name": distinctName,
	"Process": distinctName, "Model.Name": distinctName,

	"Device.ID": deviceID, "Sample.Device": deviceID, "Wanted": deviceID, "Landed": deviceID, "Plan.Slots": deviceID,
	"EngineSpec.Devices": deviceID, "PowerDomain": deviceID,

	"Command": commandLine, "Args": commandLine,
	"Env": environment, "Options": environment, "Swept": environment, "Settings": environment, "Pins": environment,
}

func treatmentOf(owner reflect.Type, field string) treatment {
	if t, ok := treatments[owner.Name()+"."+field]; ok {
		return t
	}
	if strings.HasSuffix(field, "SHA256") {
		return vocabulary
	}
	return treatments[field]
}

// walk redacts a settable value, copying whatever it points to before changing it.
func (r *Redactor) walk(v reflect.Value, t treatment) {
	if t == vocabulary || v.IsZero() || !holdsText(v.Type()) {
		return
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(r.treat(strings.ToValidUTF8(v.String(), "\uFFFD"), t))
	case reflect.Pointer:
		v.Set(r.copyOf(v.Elem(), t).Addr())
	case reflect.Interface:
		v.Set(r.copyOf(v.Elem(), t))
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() {
				r.walk(v.Field(i), treatmentOf(v.Type(), field.Name))
			}
		}
	case reflect.Slice:
		r.walkSlice(v, t)
	case reflect.Map:
		r.walkMap(v, t)
	default:
	}
}

func (r *Redactor) treat(text string, t treatment) string {
	switch t {
	case distinctName:
		return r.name(text)
	case deviceID:
		return r.replace(text, r.findSerials(text, strings.ToLower(text)))
	default:
		return r.Text(text)
	}
}

func (r *Redactor) copyOf(v reflect.Value, t treatment) reflect.Value {
	duplicate := reflect.New(v.Type()).Elem()
	duplicate.Set(v)
	r.walk(duplicate, t)
	return duplicate
}

func (r *Redactor) walkSlice(v reflect.Value, t treatment) {
	if args, ok := v.Interface().([]string); ok && t == commandLine {
		v.Set(reflect.ValueOf(r.arguments(args)))
		return
	}
	duplicate := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
	reflect.Copy(duplicate, v)
	for i := range duplicate.Len() {
		r.walk(duplicate.Index(i), t)
	}
	v.Set(duplicate)
}

// walkMap redacts keys only where the user chose them, as in an environment.
func (r *Redactor) walkMap(v reflect.Value, t treatment) {
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	duplicate := reflect.MakeMapWithSize(v.Type(), len(keys))
	for _, key := range keys {
		value := v.MapIndex(key)
		text, isText := value.Interface().(string)
		if t == environment && isText && secret.IsName(key.String()) && !isSwitch(text) {
			value = reflect.ValueOf(secretMark)
			r.removed[Secret]++
		} else {
			value = r.copyOf(value, t)
		}
		if t == environment {
			key = r.copyOf(key, distinctName)
		}
		duplicate.SetMapIndex(key, value)
	}
	v.Set(duplicate)
}

// holdsText says whether a value of the type can hold a plain string. A named
// string type is one of Assay's enumerations.
func holdsText(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.String:
		return t == reflect.TypeFor[string]()
	case reflect.Interface:
		return true
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return holdsText(t.Elem())
	case reflect.Struct:
		if t == reflect.TypeFor[time.Time]() {
			return false
		}
		for field := range t.Fields() {
			if holdsText(field.Type) {
				return true
			}
		}
	default:
	}
	return false
}
