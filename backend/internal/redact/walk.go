package redact

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"assay/backend/record"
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
	"PCIID": vocabulary, "Checkout.Commit": vocabulary,

	"Arm": distinctName, "Arm.Name": distinctName, "Prompt.ID": distinctName, "RequestResult.ID": distinctName,
	"Prompt.Workload": distinctName, "RequestResult.Workload": distinctName, "WorkloadSummary.Name": distinctName,
	"Process": distinctName, "Model.Name": distinctName, "Conversation": distinctName,
	"ConversationSummary.Workload": distinctName, "ScoredText.Workload": distinctName, "Reference": distinctName,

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
		v.SetString(r.treat(v.String(), t))
	case reflect.Pointer:
		v.Set(r.copyOf(v.Elem(), t).Addr())
	case reflect.Interface:
		v.Set(r.copyOf(v.Elem(), t))
	case reflect.Struct:
		// A break's words also stand in summaries, which leave without their records.
		if found, ok := v.Addr().Interface().(*record.Break); ok && found.Recorded && !r.withSessions {
			found.Before, found.After = "", ""
		}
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
	// JSON would do this later, and results must come from the text that leaves.
	text = strings.ToValidUTF8(text, "\uFFFD")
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
		if t != environment {
			duplicate.SetMapIndex(key, r.copyOf(value, t))
			continue
		}
		text, isText := value.Interface().(string)
		name, text := r.setting(key.String(), text)
		for unique, n := name, 2; duplicate.MapIndex(reflect.ValueOf(name)).IsValid(); n++ {
			name = fmt.Sprintf("%s_%d", unique, n)
		}
		if isText {
			duplicate.SetMapIndex(reflect.ValueOf(name), reflect.ValueOf(text))
		} else {
			duplicate.SetMapIndex(reflect.ValueOf(name), r.copyOf(value, t))
		}
	}
	v.Set(duplicate)
}

// setting redacts a name and its value as the one text that they make in a recipe or a log.
func (r *Redactor) setting(name, value string) (string, string) {
	if secret.IsName(name) && !secret.IsSwitch(value) {
		value = secretMark
		r.removed[Secret]++
	}
	newName, newValue, whole := strings.Cut(r.treat(name+"="+value, freeText), "=")
	if !whole || strings.Contains(name, "=") {
		return r.Text(name), r.Text(value)
	}
	return newName, newValue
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
