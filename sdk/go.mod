module doorstep/sdk

go 1.24
