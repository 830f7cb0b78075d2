// Package version tells which gocosma a program has.
package version

import "runtime/debug"

// Module returns this module's version in the running program. For a build from
// a git checkout, Go makes it from the commit.
func Module() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == "github.com/gocosma/gocosma" {
				return module.Version
			}
		}
	}
	return "(devel)"
}
