// Package bench times the shipped binary beside its peers, on one machine in one go.
// `make bench` runs it, and docs/performance.md holds the results and the method.
package bench
