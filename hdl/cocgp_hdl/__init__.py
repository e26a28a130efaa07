"""The gateware, and the contract that it shares with the host."""
