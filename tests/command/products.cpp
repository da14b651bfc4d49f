#include "tests/command/products.h"
