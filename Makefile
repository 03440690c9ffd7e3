# make           build/vit22, and the static and shared libraries
# make install   under PREFIX (/usr/local) and DESTDIR; make uninstall takes the same
# make deb       a Debian package, in build/deb
# make demo      train on Fashion-MNIST, then evaluate and predict
# make test      the C tests; ARGS goes to ctest, as in ARGS="-R model"
# make parity    compare with PyTorch, timm and Pillow; ARGS goes to pytest
# make bench     race every peer; ARGS goes to bench/run.py, as in ARGS="training inference"
# make fuzz      run the fuzzers; ARGS goes to scripts/fuzz.sh
# make experiment NAME=growth    repeat one of docs/experiments.md
# make lint, make format, make clean

BUILD = build
DEB_BUILD = $(BUILD)/deb
CMAKE_FLAGS ?=
PREFIX ?= /usr/local
export CMAKE_GENERATOR ?= Ninja

configure = cmake -S . -B "$(BUILD)" --log-level=WARNING $(CMAKE_FLAGS)
compile = cmake --build "$(BUILD)"

.PHONY: all install uninstall deb demo test parity fuzz bench experiment lint format clean configure-tests
.NOTPARALLEL:

all:
	@scripts/packages.sh build
	$(configure)
	$(compile) --target product examples

# It builds first, unless the files are another user's, as they are under sudo.
install:
	@if [ -O "$(BUILD)" ] || { [ ! -e "$(BUILD)" ] && [ -O . ]; }; then $(MAKE) --no-print-directory all; fi
	@DESTDIR="$(DESTDIR)" scripts/install.sh install "$(PREFIX)" "$(BUILD)"

uninstall:
	@DESTDIR="$(DESTDIR)" scripts/install.sh uninstall "$(PREFIX)"

deb:
	@scripts/packages.sh build deb
	cmake -S . -B "$(DEB_BUILD)" --log-level=WARNING -DVIT22_DEB=ON -DCMAKE_INSTALL_PREFIX=/usr \
	    -DVIT22_MAINTAINER="$(MAINTAINER)" $(CMAKE_FLAGS)
	cmake --build "$(DEB_BUILD)" --target product
	cd "$(DEB_BUILD)" && cpack

demo:
	@scripts/packages.sh build demo
	$(configure)
	$(compile) --target vit22_program idx_to_png
	@scripts/demo.sh "$(BUILD)"

configure-tests:
	@scripts/packages.sh build test clips
	$(configure) -DVIT22_TESTS=ON

# Tests share the cores, so their idle threads must sleep and not spin.
test: configure-tests
	$(compile)
	cd "$(BUILD)" && OMP_WAIT_POLICY=passive ctest -j2 --output-on-failure --no-tests=error $(ARGS)
	@! grep -h '^\[  SKIPPED \] [a-z]' "$(BUILD)/Testing/Temporary/LastTest.log" | sort -u | grep . || echo "Those cases were skipped."

parity: configure-tests
	$(compile)
	OMP_WAIT_POLICY=passive VIT22_BUILD="$$(cd "$(BUILD)" && pwd)" scripts/python.sh -m pytest tests/parity $(ARGS)

fuzz:
	scripts/fuzz.sh $(ARGS)

bench: all
	$(compile) --target step_worker matmul_worker monitor_cost probe_driver
	@scripts/packages.sh bench demo clips footage
	scripts/bench-python.sh bench/run.py --build "$(BUILD)" $(ARGS)

experiment: all
	$(compile) --target step_times
	@scripts/packages.sh demo
	VIT22_BUILD="$(BUILD)" scripts/python.sh experiments/$(or $(NAME),$(error set NAME, as in NAME=growth)).py

lint: configure-tests
	@scripts/lint.sh check "$(BUILD)"

format:
	@scripts/lint.sh format

clean:
	rm -rf "$(BUILD)"
