//go:build !linux

package beneath

func resolve(dir int, name string) (int, error) { return walk(dir, name) }
