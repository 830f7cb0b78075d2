package libmpi

import "os"

// Description says what started this process and which MPI it has.
type Description struct {
	Launcher      string // empty if there is none
	LauncherRanks int    // 0 if the launcher does not say
	LauncherRank  int

	Loaded            bool
	Path, Vendor, ABI string
	// ThreadLevel and ComplexType are known once MPI has started.
	ThreadLevel, ComplexType string
	// DeviceAware and DeviceUnaware are known then too. They are those of its links.
	DeviceAware   bool
	DeviceUnaware string
	Doubt         Doubt
	// Others lists the paths of the installed MPIs that are not in use.
	Others []string
}

// Describe works at any time, and loads nothing.
func Describe() Description {
	l := detectLauncher(os.Getenv)
	d := Description{Launcher: l.name, LauncherRanks: l.ranks, LauncherRank: l.rank}
	mu.Lock()
	defer mu.Unlock()
	if lib := process.lib; lib != nil {
		d.Loaded = true
		d.Path = lib.path
		d.Vendor = lib.vendor
		d.ABI = string(lib.abi.family)
		d.ThreadLevel = lib.threadLevel
		d.ComplexType = lib.types.complexName
		d.DeviceAware = lib.device.aware
		d.DeviceUnaware = lib.device.whyNot
		d.Doubt = lib.doubt
	}
	d.Others = otherThan(d.Path)
	return d
}
