module jr2.local/cli

go 1.26.0

replace jr2.local/kit => ../kit

replace jr2.local/machine => ../machine

require (
	github.com/inconshreveable/mousetrap v1.1.0 // indirect
	github.com/spf13/cobra v1.10.2 // indirect
	github.com/spf13/pflag v1.0.9 // indirect
)
