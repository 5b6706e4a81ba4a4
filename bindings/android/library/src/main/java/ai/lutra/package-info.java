/**
 * Runs Lutra programs. Start at {@link ai.lutra.Program}; {@link ai.lutra.Assets} and {@link
 * ai.lutra.Images} are the only classes that need Android.
 */
@NullMarked
package ai.lutra;

import org.jspecify.annotations.NullMarked;
