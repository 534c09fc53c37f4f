//go:build !linux || !cgo

package hardware

// nvmlCards finds nothing in a build that cannot load NVML; nvidia-smi serves instead.
func nvmlCards() nvidiaDriver { return nvidiaDriver{} }
