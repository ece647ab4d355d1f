module doorstep/sdk

go 1.27.0
