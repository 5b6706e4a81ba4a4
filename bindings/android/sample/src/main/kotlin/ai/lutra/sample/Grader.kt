package ai.lutra.sample

import ai.lutra.ColorTable
import ai.lutra.Images
import android.graphics.Bitmap
import android.media.Image

/** Grades camera frames through a .cube file. Use it from one thread. */
class Grader(cube: ByteArray) : AutoCloseable {
    private val executor = ColorTable.parseCube(cube).use { table ->
        table.toProgram().use { program -> program.executor().build() }
    }

    // The screen may still be drawing the last two.
    private val bitmaps = ArrayDeque<Bitmap>()

    fun grade(frame: Image, rotationDegrees: Int): Bitmap {
        val picture = Images.of(frame, rotationDegrees)
        val spare = if (bitmaps.size > 2) bitmaps.removeFirstOrNull() else null
        val bitmap = spare?.takeIf { it.width == picture.width && it.height == picture.height }
            ?: Bitmap.createBitmap(picture.width, picture.height, Bitmap.Config.ARGB_8888)
        executor.draw(picture, Images.of(bitmap))
        bitmaps.addLast(bitmap)
        return bitmap
    }

    override fun close() = executor.close()
}
