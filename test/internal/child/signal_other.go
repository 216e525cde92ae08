//go:build !unix

package child

import "errors"

// Pause needs Unix signals.
func (p *Process) Pause() error { return errors.ErrUnsupported }

// Resume needs Unix signals.
func (p *Process) Resume() error { return errors.ErrUnsupported }

// Terminate needs Unix signals.
func (p *Process) Terminate() error { return errors.ErrUnsupported }
