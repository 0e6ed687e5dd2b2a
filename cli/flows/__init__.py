"""What commands do for as long as a run or a batch goes on."""
