"""Networks and optimiser steps: all that differs between fused and torch."""
