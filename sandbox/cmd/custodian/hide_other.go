//go:build !linux

package main

import "errors"

func hideMemory() error { return errors.New("a Sandbox needs Linux") }
