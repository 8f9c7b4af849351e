//go:build unix && !linux && !darwin

package transport

import "errors"

func waitForExit(int) error { return errors.ErrUnsupported }
