package service

import "assay/hardware"

// Machine is a recent probe of this machine.
func (s *Service) Machine() *hardware.Machine { return s.lab.Machine() }

// Probe reads the machine anew, so that advice goes away as soon as it is
// followed, but not during an experiment, which a probe would disturb.
func (s *Service) Probe() (machine *hardware.Machine, fresh bool) {
	if s.Measuring() {
		return s.Machine(), false
	}
	return hardware.Probe(""), true
}
