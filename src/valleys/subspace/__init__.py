"""Clusters that lie in lines, planes and other flats: HiSC, HiCO and DiSH."""
