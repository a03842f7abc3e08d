module jr2.local/deploy

go 1.26.0

require jr2.local/kit v0.0.0

require github.com/hashicorp/golang-lru/v2 v2.0.7 // indirect

replace jr2.local/kit => ../kit
