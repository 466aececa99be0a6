"""The gate for all SQL: parse, guard, bind concepts and translate. Its folders read and compare queries."""
