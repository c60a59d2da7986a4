# A thin front for CMake and the scripts. Pass CMake options as CMAKE_FLAGS="-DNAME=VALUE".
CMAKE_FLAGS ?=
CCACHE := $(if $(shell command -v ccache),-DCMAKE_C_COMPILER_LAUNCHER=ccache)

# $(call build,FOLDER,CMAKE OPTIONS,TARGETS)
define build
@test -e $(1)/build.ninja || cmake -S . -B $(1) -G Ninja --log-level=WARNING $(CCACHE) $(2) $(CMAKE_FLAGS)
@cmake --build $(1) --target $(3)
endef

.PHONY: all asan tsan clean

all:
	@scripts/install-deps build
	$(call build,build,,all)

asan: all
	$(call build,build/asan,-DREDOTAP_WERROR=ON -DREDOTAP_SANITIZE=address$(comma)undefined,all unit-tests)

tsan: all
	$(call build,build/tsan,-DREDOTAP_SANITIZE=thread,all)

clean:
	rm -rf build

comma := ,
