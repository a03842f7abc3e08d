// Package e2e holds the tests of the whole system, and those of the repository and its docs.
//
// They run the programs in $JR2_BIN, else those that `make build` puts in bin. A test that
// disturbs nothing uses the one System that common returns; any other starts its own.
package e2e
