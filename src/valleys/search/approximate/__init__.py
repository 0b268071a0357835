"""The approximate search: exact distances along a sparse graph of likely neighbours."""
