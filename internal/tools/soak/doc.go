// Package soak keeps all three servers busy with mixed calls, cancellations and faults, and
// then checks that nothing leaked and that no acknowledged write is missing. `make soak` runs it.
package soak
