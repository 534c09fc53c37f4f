package hardware

import (
	"cmp"
	"strings"
)

// model is what a maker specifies and no driver reports.
type model struct {
	name         string
	bandwidthGBs float64
	integrated   bool
}

// models is keyed by PCI id, followed by the revision where that tells products apart.
var models = map[string]model{
	"8086:e223": {name: "Intel Arc Pro B70", bandwidthGBs: 608},
	"8086:e211": {name: "Intel Arc Pro B60", bandwidthGBs: 456},
	"8086:e212": {name: "Intel Arc Pro B50", bandwidthGBs: 224},
	"8086:e20b": {name: "Intel Arc B580", bandwidthGBs: 456},
	"8086:e20c": {name: "Intel Arc B570", bandwidthGBs: 380},

	"1002:1586":    {name: "AMD Radeon Graphics (Strix Halo)", integrated: true},
	"1002:1586 c1": radeon8060S,
	"1002:1586 d1": radeon8060S,
	"1002:1586 c2": radeon8050S,
	"1002:1586 c4": radeon8050S,
	"1002:1586 d2": radeon8050S,
	"1002:1586 d4": radeon8050S,
	"1002:150e":    {name: "AMD Strix [Radeon 880M / 890M]", integrated: true},
	"1002:687f c1": {name: "AMD Radeon RX Vega 64", bandwidthGBs: 484},
	"1002:687f c3": {name: "AMD Radeon RX Vega 56", bandwidthGBs: 410},

	"1022:17f0":    {name: "AMD XDNA2 NPU"},
	"1022:17f0 11": {name: "AMD XDNA2 NPU (Strix Halo)", bandwidthGBs: 256},
	"1022:1502":    {name: "AMD XDNA NPU"},

	"10de:1b80": {name: "NVIDIA GeForce GTX 1080", bandwidthGBs: 320},
	"10de:1b81": {name: "NVIDIA GeForce GTX 1070", bandwidthGBs: 256},
	"10de:1b82": {name: "NVIDIA GeForce GTX 1070 Ti", bandwidthGBs: 256},
	"10de:1c02": {name: "NVIDIA GeForce GTX 1060 3GB", bandwidthGBs: 192},
	"10de:1c03": {name: "NVIDIA GeForce GTX 1060 6GB", bandwidthGBs: 192},
}

var (
	radeon8060S = model{name: "AMD Radeon 8060S (Strix Halo)", bandwidthGBs: 256, integrated: true}
	radeon8050S = model{name: "AMD Radeon 8050S (Strix Halo)", bandwidthGBs: 256, integrated: true}
)

var vendors = map[string]string{vendorIntel: "Intel", vendorAMD: "AMD", vendorAMDCPU: "AMD", vendorNVIDIA: "NVIDIA"}

// pciLists are the places where distributions keep the public list of PCI names.
var pciLists = []string{"usr/share/misc/pci.ids", "usr/share/hwdata/pci.ids"}

func lookUpModel(id, revision string) model {
	return cmp.Or(models[id+" "+revision], models[id])
}

func deviceName(t tree, d *device) string {
	if name := cmp.Or(d.model.name, t.line(d.dir+"/product_name")); name != "" {
		return name
	}
	kind := strings.ToUpper(string(d.Kind))
	if d.PCIID == nil {
		return trim(d.driver() + " " + kind)
	}
	vendor, product := listedNames(t, *d.PCIID)
	return trim(cmp.Or(vendors[d.vendor], vendor) + " " + cmp.Or(product, kind+" "+*d.PCIID))
}

// listedNames looks a device up in pci.ids, where a vendor's products follow it, indented.
func listedNames(t tree, id string) (vendor, product string) {
	vendorID, productID, _ := strings.Cut(id, ":")
	_, section, found := strings.Cut("\n"+t.text(t.first(pciLists...)), "\n"+vendorID+"  ")
	if !found {
		return "", ""
	}
	vendor, section, _ = strings.Cut(section, "\n")
	for line := range strings.Lines(section) {
		if name, ok := strings.CutPrefix(line, "\t"+productID+"  "); ok {
			return printable(vendor), printable(name)
		}
		if line[0] != '\t' && line[0] != '#' {
			break
		}
	}
	return printable(vendor), ""
}
