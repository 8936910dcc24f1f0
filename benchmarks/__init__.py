"""Times whole commands beside their peers. docs/performance.md gives the method and the figures."""
