package edit

import (
	"slices"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/internal/tomldoc"
)

func (r *Recipe) slots() [][]string {
	return lo.Map(r.at("experiment", "slots").Items(), func(slot *tomldoc.Node, _ int) []string { return slot.Strings() })
}

// Devices returns the devices that a table uses. Those of [engine] include the slots'.
func (r *Recipe) Devices(table string) []string {
	if table != "engine" {
		return r.List(table, "devices")
	}
	return append(r.List(table, "devices"), lo.Flatten(r.slots())...)
}

// toggleDevice leaves the other devices in their slots. A new one fills a slot that is short, or opens one.
func (r *Recipe) toggleDevice(c Change) error {
	if c.Table != "engine" || !r.Has("experiment", "slots") {
		c.Key = "devices"
		return r.toggle(c)
	}
	var slots [][]string
	width := 0
	for _, slot := range r.slots() {
		if slot = lo.Without(slot, c.Name); len(slot) > 0 {
			slots, width = append(slots, slot), max(width, len(slot))
		}
	}
	switch short := slices.IndexFunc(slots, func(slot []string) bool { return len(slot) < width }); {
	case c.Value != "true":
	case short >= 0:
		slots[short] = append(slots[short], c.Name)
	default:
		slots = append(slots, []string{c.Name})
	}
	if len(slots) > 1 {
		r.put("experiment", "slots", tomldoc.Encode(slots))
	} else {
		r.placeDevices(lo.Flatten(slots), false)
	}
	return nil
}

// setCrossover chooses between one replica on each device and one model split over all.
func (r *Recipe) setCrossover(c Change) error {
	r.placeDevices(r.Devices("engine"), c.Value == "true")
	return nil
}

func (r *Recipe) placeDevices(devices []string, asSlots bool) {
	if asSlots {
		r.remove("engine", "devices")
		r.put("experiment", "slots", tomldoc.Encode(lo.Chunk(devices, 1)))
		return
	}
	if r.remove("experiment", "slots"); len(devices) > 0 {
		r.put("engine", "devices", tomldoc.Encode(devices))
	}
}

// WithDevices returns a template's source for the given devices of this machine.
func WithDevices(source string, devices []string) string {
	r, err := Open(source)
	// Where the model's name says the device, arms choose their own.
	if err != nil || len(devices) == 0 || adapter.For(r.Kind("engine")).Models == adapter.OwnNames {
		return source
	}
	r.placeDevices(devices, r.Has("experiment", "slots"))
	placed, _ := r.doc.Source() // after a failed edit it is still a template
	return placed
}
