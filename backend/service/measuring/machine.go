package measuring

import "assay/hardware"

// Machine is a recent probe of this machine.
func (m *Measurer) Machine() *hardware.Machine { return m.ws.Lab.Machine() }

// Probe reads the machine anew, so that advice goes away as soon as it is
// followed, but not during an experiment, which a probe would disturb.
func (m *Measurer) Probe() (machine *hardware.Machine, fresh bool) {
	if m.Measuring() {
		return m.Machine(), false
	}
	return hardware.Probe(""), true
}
